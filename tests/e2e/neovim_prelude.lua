-- A user's configuration, and the helper functions of the scripts in test_neovim.py.

vim.opt.runtimepath:prepend(vim.env.PLUGIN_DIRECTORY)
vim.cmd.runtime('plugin/stet.lua')
vim.lsp.enable('stet')

local messages, pending_menus = {}, {}

function vim.notify(message)
  table.insert(messages, message)
end

function vim.ui.select(items, options, on_choice)
  local format_item = options.format_item or tostring
  table.insert(pending_menus, { items = items, format_item = format_item, on_choice = on_choice })
end

local function wait_until(description, condition)
  local is_met = vim.wait(tonumber(vim.env.TIMEOUT_SECONDS) * 1000, condition, 20)
  assert(is_met, ('timed out on %s; messages: %s'):format(description, vim.inspect(messages)))
end

local function has_substring(text, substring)
  return text:find(substring, 1, true) ~= nil
end

local function wait_for_message(substring)
  wait_until(substring, function()
    return has_substring(table.concat(messages, '\n'), substring)
  end)
  messages = {}
end

local function wait_for_buffer_text(substring)
  wait_until(substring, function()
    return has_substring(table.concat(vim.fn.getline(1, '$'), '\n'), substring)
  end)
end

local function wait_for_menu()
  wait_until('a menu', function()
    return #pending_menus > 0
  end)
  return table.remove(pending_menus)
end

--- Select the first item whose label contains `substring`, in each of successive menus.
local function select_items(...)
  for _, substring in ipairs({ ... }) do
    local menu = wait_for_menu()
    local item = vim.iter(menu.items):find(function(candidate)
      return has_substring(menu.format_item(candidate), substring)
    end)
    menu.on_choice((assert(item, vim.inspect(vim.tbl_map(menu.format_item, menu.items)))))
  end
end

local function get_completions(line)
  return table.concat(vim.fn.getcompletion(line, 'cmdline'), ',')
end

--- Return the files of the quickfix list, once its window is open.
local function wait_for_quickfix()
  wait_until('the quickfix window', function()
    return vim.bo.buftype == 'quickfix'
  end)
  local names = vim.tbl_map(function(item)
    return vim.fn.fnamemodify(vim.fn.bufname(item.bufnr), ':.')
  end, vim.fn.getqflist())
  return table.concat(names, ',')
end

local function wait_for_diff_mode()
  wait_until('diff mode', function()
    return vim.wo.diff
  end)
  vim.cmd.diffupdate()
end

local function close_diff()
  vim.cmd.wincmd('h')
  vim.cmd.normal('q')
  assert(not vim.wo.diff and vim.fn.tabpagenr('$') == 1)
end

local function open_file(path)
  vim.cmd.edit(path)
  wait_until('the server', function()
    return #vim.lsp.get_clients({ bufnr = 0 }) == 1
  end)
end

local function write_damaged_text(path)
  assert(vim.uv.fs_copyfile(vim.env.DAMAGED_FILE, path))
end

local function wait_for_diagnostic()
  wait_until('a diagnostic', function()
    local diagnostic = vim.diagnostic.get(0)[1]
    return diagnostic and not has_substring(diagnostic.message, 'reload')
  end)
  return vim.diagnostic.get(0)[1]
end

local function wait_for_no_diagnostics()
  wait_until('no diagnostics', function()
    return #vim.diagnostic.get() == 0
  end)
end

local function apply_code_action(title_substring)
  vim.api.nvim_win_set_cursor(0, { wait_for_diagnostic().lnum + 1, 0 })
  vim.lsp.buf.code_action()
  select_items(title_substring)
  wait_until('the diagnostic to be cleared', function()
    return #vim.diagnostic.get(0) == 0
  end)
end
