--- :Stet findings, restore, review and acceptances

local async = require('stet.async')
local clients = require('stet.client')
local ui = require('stet.ui')

local M = {}

local NON_FINDING_CODES = { ['dead-end'] = true, unchecked = true }

local function list_diagnostics()
  return vim.tbl_filter(function(diagnostic)
    return diagnostic.source == 'stet'
  end, vim.diagnostic.get())
end

local function get_relative_name(buffer)
  return vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buffer), ':.')
end

--- A server that was not running has published nothing yet, which does not mean "no findings".
local function report_no_findings(message)
  if clients.find_current() then
    return ui.show_message(message)
  end
  clients.get_current()
  ui.show_message('the server has just started; ask again in a moment')
end

function M.list_findings()
  local diagnostics = list_diagnostics()
  if #diagnostics == 0 then
    return report_no_findings('no findings')
  end
  ui.open_quickfix('findings', vim.diagnostic.toqflist(diagnostics))
end

---@return string[]
function M.list_damaged_files()
  local is_damaged = {}
  for _, diagnostic in ipairs(list_diagnostics()) do
    local is_notice = diagnostic.severity > vim.diagnostic.severity.WARN
    if not (is_notice or NON_FINDING_CODES[diagnostic.code]) then
      is_damaged[get_relative_name(diagnostic.bufnr)] = true
    end
  end
  local names = vim.tbl_keys(is_damaged)
  table.sort(names)
  return names
end

--- Return the result of `stet.previewRepair` for the current buffer, or nil without findings.
local function fetch_preview()
  if not clients.get_current_path() then
    return nil
  end
  local buffer, client = vim.api.nvim_get_current_buf(), clients.get_current()
  if not vim.bo.modified then
    vim.cmd.checktime(buffer) -- the damage may be on disk only
  end
  vim.lsp.buf_attach_client(buffer, client.id)
  local uri = vim.uri_from_bufnr(buffer)
  local preview = clients.execute_command(client, 'stet.previewRepair', { uri = uri })
  -- The user may have switched buffers during the request.
  return buffer == vim.api.nvim_get_current_buf() and preview or nil
end

--- Compare the buffer with its repair, else with the proposed one, else with its previous text.
local function review_buffer(preview)
  local label = preview.repairedText and 'repaired' or preview.proposedText and 'proposed'
  ui.compare_with_buffer(label or 'previous', preview[(label or 'previous') .. 'Text'])
  local summary = label and ('this is the %s text'):format(label)
    or 'there is no repair to show (try `stet restore`), so this is the previous text'
  local message = summary .. '; `do` takes a hunk, and `q` on the left closes the diff.'
  ui.show_message(table.concat({ message, unpack(preview.notes) }, '\n'))
end

--- Only a verified repair is applied without a review.
local function restore_buffer(preview)
  if not preview.repairedText then
    return review_buffer(preview)
  end
  local argument = { uri = vim.uri_from_bufnr(0), stamp = preview.stamp }
  local message = ('restored %s; :write saves it, and u reverts it.'):format(get_relative_name(0))
  local result = clients.execute_command(clients.get_current(), 'stet.restore', argument)
  if not result.applied then
    async.abort_task('the edit was not applied')
  end
  ui.show_message(table.concat({ message, unpack(result.notes) }, '\n'))
end

--- Call `action` with the preview of the file `name`. If `name` is empty, use the current file if
--- it has findings, and else one that the user selects.
local function run_on_damaged_file(name, verb, action)
  local preview = name == '' and fetch_preview()
  if preview then
    return action(preview)
  elseif name == '' then
    local damaged_files = M.list_damaged_files()
    if #damaged_files == 0 then
      return report_no_findings('nothing to ' .. verb)
    end
    name = ui.select_item('File to ' .. verb, damaged_files)
  end
  if not name then
    return
  end
  name = vim.fs.normalize(name, { expand_env = false })
  if vim.fn.filereadable(name) == 0 then
    async.abort_task(name .. ' is not a file')
  end
  ui.open_file(name)
  preview = fetch_preview()
  if not preview then
    return ui.show_message(('nothing to %s in %s'):format(verb, name))
  end
  action(preview)
end

---@param name string
function M.restore_file(name)
  run_on_damaged_file(name, 'restore', restore_buffer)
end

---@param argument string An optional `--previous`, then an optional file name
function M.review_file(argument)
  local name, flag_count = argument:gsub('^%-%-previous%s*', '')
  run_on_damaged_file(name, 'review', flag_count == 0 and review_buffer or function(preview)
    ui.compare_with_buffer('previous', preview.previousText)
  end)
end

---@return string[]
function M.list_review_arguments()
  return { '--previous', unpack(M.list_damaged_files()) }
end

local function format_acceptance(acceptance)
  local location = acceptance.path .. (acceptance.line and ':' .. acceptance.line or '')
  return ui.format_label(('%s  %s'):format(location, acceptance.summary))
end

function M.browse_acceptances()
  local client = clients.get_current()
  local acceptances = clients.execute_command(client, 'stet.acceptance.list').acceptances
  if #acceptances == 0 then
    return ui.show_message('no accepted findings')
  end
  local acceptance = ui.select_item('Revoke an acceptance', acceptances, format_acceptance)
  if acceptance then
    local uri = vim.uri_from_fname(clients.resolve_path(clients.get_root(client), acceptance.path))
    clients.execute_command(client, 'stet.acceptance.revoke', { uri = uri, id = acceptance.id })
    ui.show_message('revoked ' .. format_acceptance(acceptance))
  end
end

return M
