--- :Stet deadends

local async = require('stet.async')
local clients = require('stet.client')
local ui = require('stet.ui')

local M = {}

local DETAIL_FIELDS = {
  { 'command', 'Command' },
  { 'excerpt', 'Failure' },
  { 'why', 'Why' },
  { 'retry', 'Try instead' },
}

---@return string[]
function M.list_statuses()
  return { 'active', 'suspect', 'observed', 'retired' }
end

local function format_entry(entry)
  return ('%-8s  %s'):format(entry.status, ui.format_label(entry.title))
end

local function show_details(entry)
  local lines = { entry.title, ('%s, %s'):format(entry.id, entry.status), unpack(entry.doubts) }
  for _, field in ipairs(DETAIL_FIELDS) do
    local value = entry[field[1]]
    if value and value ~= '' then
      vim.list_extend(lines, { '', field[2] .. ':', '  ' .. value:gsub('\n', '\n  ') })
    end
  end
  ui.show_text(table.concat(lines, '\n'), 'text')
end

local function list_anchors(client, entry)
  local root = clients.execute_command(client, 'stet.deadend.status').root
  local items = vim.tbl_map(function(anchor)
    return { filename = vim.fs.joinpath(root, anchor.path), lnum = 1, text = anchor.state }
  end, entry.anchors)
  ui.open_quickfix(ui.format_label(entry.title), items)
end

local function update_ledger(client, command, argument, success_message)
  local result = clients.execute_command(client, command, argument)
  if result.ok == false then
    async.abort_task(result.message)
  end
  ui.show_message(success_message)
end

local function report_retest(client, entry, outcome, verb)
  local message = ('%s: %s'):format(verb, ui.format_label(entry.title))
  update_ledger(client, 'stet.deadend.verify', { id = entry.id, [outcome] = true }, message)
end

local function promote_entry(client, entry)
  local title = async.await(function(callback)
    vim.ui.input({ prompt = 'What does not work? ', default = entry.title }, callback)
  end)
  if title then
    local message = 'recorded: ' .. ui.format_label(title)
    update_ledger(client, 'stet.deadend.record', { from = entry.id, title = title }, message)
  end
end

local function fetch_entries(client, status)
  local entries = {}
  if status ~= 'observed' then
    local filter = { status = status ~= '' and status or nil }
    entries = clients.execute_command(client, 'stet.deadend.list', filter)
  end
  if status == '' or status == 'observed' then
    local filter = { observed = true }
    vim.list_extend(entries, clients.execute_command(client, 'stet.deadend.list', filter))
  end
  return entries
end

---@param status string Empty for all but the retired entries
function M.browse_entries(status)
  local client = clients.get_current()
  local entries = fetch_entries(client, status)
  if #entries == 0 then
    return ui.show_message('no such dead ends. `stet deadend record` adds one.')
  end
  local entry = ui.select_item('Dead ends', entries, format_entry)
  if not entry then
    return
  end
  -- stylua: ignore
  local status_actions = entry.status == 'observed' and {
    { 'Record it in the ledger', function() promote_entry(client, entry) end },
  } or {
    { 'It still fails', function() report_retest(client, entry, 'stillFails', 'confirmed') end },
    { 'It works now', function() report_retest(client, entry, 'nowWorks', 'retired') end },
  }
  -- stylua: ignore
  ui.select_action(ui.format_label(entry.title), {
    { 'Show it', function() show_details(entry) end },
    { 'List its anchors', function() list_anchors(client, entry) end },
    unpack(status_actions),
  })
end

return M
