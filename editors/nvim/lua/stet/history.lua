--- :Stet history and :Stet losses

local async = require('stet.async')
local clients = require('stet.client')
local ui = require('stet.ui')

local M = {}

local function list_versions(client, path)
  local argument = { uri = vim.uri_from_fname(path) }
  return clients.execute_command(client, 'stet.history.list', argument).versions
end

local function compare_version(client, path, version_id)
  version_id = version_id or vim.tbl_get(list_versions(client, path), 1, 'id')
  if not version_id then
    async.abort_task('a directory has no text to compare')
  end
  local argument = { uri = vim.uri_from_fname(path), version = version_id }
  local text = clients.execute_command(client, 'stet.history.show', argument).text
  if not text then
    async.abort_task('this version is binary')
  end
  ui.open_file(path)
  ui.compare_with_buffer('version ' .. version_id, text)
end

local function restore_version(client, path, version_id)
  local argument = { uri = vim.uri_from_fname(path), version = version_id }
  local report = clients.execute_command(client, 'stet.history.restore', argument)
  ui.sync_buffers(clients.get_root(client), report)
  if report.skipped[1] then
    async.abort_task(('skipped %s: %s'):format(report.skipped[1].path, report.skipped[1].reason))
  end
  local file_count = ui.format_count(#report.restored, 'file')
  ui.show_message(('restored %s. :Stet history has any text that it replaced.'):format(file_count))
end

--- Without `version_id`, the actions apply to the last version of a deleted file or directory.
local function select_version_action(client, title, path, version_id)
  -- stylua: ignore
  ui.select_action(title, {
    { 'Compare it with the file', function() compare_version(client, path, version_id) end },
    { 'Restore it', function() restore_version(client, path, version_id) end },
  })
end

local function format_version(version)
  local origin = version.source .. (version.turn and ', turn ' .. version.turn or '')
  local size = ui.format_count(version.size, 'byte')
  return ('%s  %s  (%s)'):format(ui.format_time(version.time), origin, size)
end

---@param name string Empty for the current file
function M.browse_versions(name)
  local path = name ~= '' and vim.fn.fnamemodify(name, ':p') or clients.get_current_path()
  if not path then
    return M.browse_losses()
  end
  local client = clients.get_current()
  local versions = list_versions(client, path)
  if #versions == 0 then
    return ui.show_message('no saved versions of ' .. vim.fn.fnamemodify(path, ':.'))
  end
  local version = ui.select_item('Versions of ' .. vim.fs.basename(path), versions, format_version)
  if version then
    select_version_action(client, format_version(version), path, version.id)
  end
end

local function format_loss(loss)
  return ('%s  %-9s  %s'):format(ui.format_time(loss.time), loss.kind, ui.format_label(loss.path))
end

function M.browse_losses()
  local client = clients.get_current()
  local losses = clients.execute_command(client, 'stet.history.losses').losses
  if #losses == 0 then
    return ui.show_message('no deleted files or discarded changes')
  end
  local loss = ui.select_item('Deleted and discarded', losses, format_loss)
  if loss then
    local path = clients.resolve_path(clients.get_root(client), loss.path)
    select_version_action(client, format_loss(loss), path, loss.version)
  end
end

return M
