--- :Stet rewind

local async = require('stet.async')
local clients = require('stet.client')
local ui = require('stet.ui')

local M = {}

---@class stet.RewindRequest
---@field turn? integer
---@field paths? string[]
---@field merge? boolean
---@field force? boolean
---@field undo? boolean

local FLAGS = { '--force', '--merge', '--undo' }
local CHOOSE_FILES, MERGE, FORCE = 'Choose files', 'Try a merge', 'Force the skipped files'

local function format_skipped_files(report)
  return vim.tbl_map(function(file)
    return ('skip     %s: %s'):format(file.path, file.reason)
  end, report.skipped)
end

local function format_plan(plan)
  local lines = {}
  for _, group in ipairs({ { 'restore  ', plan.restored }, { 'delete   ', plan.deleted } }) do
    for _, path in ipairs(group[2]) do
      table.insert(lines, group[1] .. path)
    end
  end
  return table.concat(vim.list_extend(lines, format_skipped_files(plan)), '\n')
end

local function list_changed_paths(plan)
  return vim.list_extend(vim.deepcopy(plan.restored), plan.deleted)
end

--- Show `plan`, and return `verb` or the alternative that the user selects.
local function confirm_plan(request, plan, verb)
  local changed_count, forcible_count = #list_changed_paths(plan), #(plan.forcible or {})
  local choices = vim.tbl_filter(function(choice)
    return choice
  end, {
    (changed_count > 0 or #plan.skipped == 0) and verb,
    not request.undo and changed_count + forcible_count > 1 and CHOOSE_FILES,
    not request.undo and not request.merge and plan.worthMerging and MERGE,
    not request.undo and forcible_count > 0 and FORCE,
  })
  if #choices == 0 then
    async.abort_task('nothing can be reverted.\n' .. format_plan(plan))
  end
  local buffer = ui.show_text(format_plan(plan), 'text')
  vim.cmd.redraw()
  local file_count = ui.format_count(changed_count, 'file')
  local question = ('%s (#%s, %s)?'):format(verb, table.concat(plan.turns, ', #'), file_count)
  local choice = ui.select_item(question, vim.list_extend(choices, { 'Cancel' }))
  if vim.api.nvim_buf_is_valid(buffer) then
    vim.api.nvim_buf_delete(buffer, {})
  end
  return choice
end

--- `vim.ui.select` returns one item, so each selection toggles a file.
---@return stet.RewindRequest?
local function choose_files(plan)
  local done_item = {}
  local items = { done_item }
  for _, path in ipairs(list_changed_paths(plan)) do
    table.insert(items, { path = path, is_selected = true })
  end
  for _, path in ipairs(plan.forcible or {}) do
    table.insert(items, { path = path, is_selected = false, needs_force = true })
  end
  local function format_item(item)
    local label = item.path and item.path .. (item.needs_force and ' (force)' or '')
    return label and ('[%s] %s'):format(item.is_selected and 'x' or ' ', label) or 'Done'
  end
  repeat
    local item = ui.select_item('Files to revert', items, format_item)
    if not item then
      return nil
    end
    item.is_selected = item.path and not item.is_selected
  until item == done_item
  local selection = { paths = {} }
  for _, item in ipairs(items) do
    if item.is_selected then
      table.insert(selection.paths, item.path)
      selection.force = selection.force or item.needs_force
    end
  end
  return #selection.paths > 0 and selection or nil
end

local function execute_request(client, request)
  local report = clients.execute_command(client, 'stet.rewind', request)
  ui.sync_buffers(clients.get_root(client), report)
  local summary = ('%d restored, %d deleted.'):format(#report.restored, #report.deleted)
  local hint = request.undo and '' or ' :Stet rewind --undo reverts that.'
  local level = #report.skipped > 0 and vim.log.levels.WARN or nil
  local lines = vim.list_extend({ summary .. hint }, format_skipped_files(report))
  ui.show_message(table.concat(lines, '\n'), level)
end

---@param client vim.lsp.Client
---@param request stet.RewindRequest
function M.run_rewind(client, request)
  local plan = clients.execute_command(client, 'stet.previewRewind', request)
  local verb = request.undo and 'Undo the rewind' or 'Rewind'
  local choice = confirm_plan(request, plan, verb)
  if choice == verb then
    -- An agent may have changed files while the menu was open.
    if vim.deep_equal(plan, clients.execute_command(client, 'stet.previewRewind', request)) then
      return execute_request(client, request)
    end
    return M.run_rewind(client, request)
  end
  local options = (choice == MERGE and { merge = true })
    or (choice == FORCE and { force = true })
    or (choice == CHOOSE_FILES and choose_files(plan))
  if options then
    -- Without a number, a request with other options could select another turn.
    return M.run_rewind(client, vim.tbl_extend('force', request, { turn = plan.turns[1] }, options))
  end
end

--- `--path` takes the rest of `arguments`, so a file name needs no quoting.
---@param arguments string
function M.run_command(arguments)
  local options, path = arguments:match('^(.-)%-%-path%s+(.+)$')
  local request = { paths = path and { vim.fn.fnamemodify(path, ':p') } }
  for word in (options or arguments):gmatch('%S+') do
    if vim.list_contains(FLAGS, word) then
      request[word:sub(3)] = true
    elseif word:match('^%d+$') then
      request.turn = tonumber(word)
    else
      async.abort_task('usage: :Stet rewind [N] [--merge] [--force] [--path FILE], or --undo')
    end
  end
  M.run_rewind(clients.get_current(), request)
end

---@return string[]
function M.list_arguments()
  local arguments = { '--path', unpack(FLAGS) }
  table.sort(arguments)
  for _, turn in ipairs((clients.execute_command_sync('stet.turn.list') or {}).turns or {}) do
    if not turn.rewound then
      table.insert(arguments, 1, tostring(turn.number))
    end
  end
  return arguments
end

return M
