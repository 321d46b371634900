--- Messages, menus and scratch windows.

local async = require('stet.async')

local M = {}

local MAX_LABEL_LENGTH = 80

---@param message string
---@param level? integer
function M.show_message(message, level)
  vim.notify('stet: ' .. message, level)
end

---@param count integer
---@param noun string
---@param plural_noun? string
function M.format_count(count, noun, plural_noun)
  return ('%d %s'):format(count, count == 1 and noun or plural_noun or noun .. 's')
end

--- Return `text` as one line that fits a menu.
---@param text string
function M.format_label(text)
  local line = vim.trim((text:gsub('[%s%z\1-\31]+', ' ')))
  if vim.fn.strchars(line) <= MAX_LABEL_LENGTH then
    return line
  end
  return vim.fn.strcharpart(line, 0, MAX_LABEL_LENGTH - 1) .. '…'
end

--- Convert an ISO 8601 timestamp in UTC to local time.
---@param timestamp string
function M.format_time(timestamp)
  local seconds = vim.fn.strptime('%Y-%m-%dT%H:%M:%S%z', timestamp:sub(1, 19) .. '+0000')
  return seconds > 0 and vim.fn.strftime('%Y-%m-%d %H:%M:%S', seconds) or timestamp
end

--- Return the item that the user selects, if any.
---@generic T
---@param prompt string
---@param items T[]
---@param format_item? fun(item: T): string
---@return T?
function M.select_item(prompt, items, format_item)
  return (async.await(function(callback)
    vim.ui.select(items, { prompt = prompt, format_item = format_item, kind = 'stet' }, callback)
  end))
end

--- Run the action that the user selects.
---@param prompt string
---@param actions [string, fun()][]
function M.select_action(prompt, actions)
  local action = M.select_item(prompt, actions, function(candidate)
    return candidate[1]
  end)
  if action then
    action[2]()
  end
end

---@param title string
---@param items vim.quickfix.entry[]
function M.open_quickfix(title, items)
  vim.fn.setqflist({}, ' ', { title = 'stet: ' .. title, items = items })
  vim.cmd('botright copen')
end

--- Open `lines` read-only in a split, which `q` closes.
local function open_scratch_window(lines, split)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, true, lines)
  vim.api.nvim_open_win(buffer, true, { split = split })
  vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = false, 'wipe'
  vim.keymap.set('n', 'q', '<Cmd>close<CR>', { buffer = buffer, nowait = true })
  return buffer
end

---@param text string
---@param filetype string
---@return integer buffer
function M.show_text(text, filetype)
  local buffer = open_scratch_window(vim.split(text, '\n', { trimempty = true }), 'below')
  vim.bo[buffer].filetype = filetype
  return buffer
end

--- Edit `path` in the current window. Unlike `:edit`, it needs no escaping.
---@param path string
function M.open_file(path)
  local buffer = vim.fn.bufadd(path)
  vim.bo[buffer].buflisted = true
  vim.api.nvim_set_current_buf(buffer)
end

--- `linematch` splits a hunk at similar lines, so `do` would take only a part of a function.
--- 'diffopt' is global, so it is restored when `buffer` is closed.
local function suspend_linematch(buffer)
  local linematch = vim.o.diffopt:match('linematch:%d+')
  if linematch then
    vim.cmd.set('diffopt-=' .. linematch)
    vim.api.nvim_create_autocmd('BufWipeout', {
      buffer = buffer,
      command = 'set diffopt+=' .. linematch,
    })
  end
end

--- Compare the current buffer with `text` in diff mode, in a tab page that `q` on the left closes.
--- The cursor is in the buffer, where `do` takes a hunk from `text`.
---@param label string
---@param text string
function M.compare_with_buffer(label, text)
  local filetype, name = vim.bo.filetype, vim.fn.expand('%:t')
  vim.cmd('tab split')
  vim.cmd.diffthis()
  local file_window = vim.api.nvim_get_current_win()
  local content = text:gsub('^\239\187\191', ''):gsub('\r?\n$', '')
  local buffer = open_scratch_window(vim.split(content, '\r?\n'), 'left')
  vim.api.nvim_buf_set_name(buffer, ('stet://%d/%s (%s)'):format(buffer, name, label))
  vim.bo[buffer].filetype = filetype
  suspend_linematch(buffer)
  vim.cmd.diffthis()
  vim.keymap.set('n', 'q', '<Cmd>diffoff!<Bar>tabclose<CR>', { buffer = buffer, nowait = true })
  vim.api.nvim_set_current_win(file_window)
end

--- Reload the unmodified buffers of restored files, hidden ones too, and close those of deleted.
---@param root string
---@param report { restored: string[], deleted?: string[] }
function M.sync_buffers(root, report)
  root = vim.fn.resolve(root)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    local path = vim.fs.relpath(root, vim.fn.resolve(vim.api.nvim_buf_get_name(buffer)))
    if vim.api.nvim_buf_is_loaded(buffer) and not vim.bo[buffer].modified then
      if vim.list_contains(report.restored, path) then
        vim.api.nvim_buf_call(buffer, vim.cmd.edit)
      elseif vim.list_contains(report.deleted or {}, path) then
        vim.api.nvim_buf_delete(buffer, {})
      end
    end
  end
end

return M
