--- Finds the LSP client for the current buffer, and executes the server's commands.

local async = require('stet.async')

local M = {}

M.INSTALL_HINT = 'Install stet, or set its path: see :help stet-setup'

local START_TIMEOUT_MS, COMPLETION_TIMEOUT_MS = 20000, 1000

--- Return the running client with the innermost root that contains `path`.
---@param path string
---@return vim.lsp.Client?
function M.find_by_path(path)
  local innermost
  for _, client in ipairs(vim.lsp.get_clients({ name = 'stet' })) do
    local root = client.root_dir
    if root and vim.fs.relpath(root, path) and (not innermost or #root > #innermost.root_dir) then
      innermost = client
    end
  end
  return innermost
end

--- Return the path of the current buffer, or nil for a terminal, a scratch or an unnamed buffer.
---@return string?
function M.get_current_path()
  local name = vim.api.nvim_buf_get_name(0)
  return vim.bo.buftype == '' and name ~= '' and name or nil
end

local function get_current_directory()
  return vim.fs.dirname(M.get_current_path()) or vim.fn.getcwd()
end

---@return vim.lsp.Client?
function M.find_current()
  return vim.lsp.get_clients({ name = 'stet', bufnr = 0 })[1]
    or M.find_by_path(get_current_directory())
end

--- Return the client for the current buffer, and start it if necessary.
---@return vim.lsp.Client
function M.get_current()
  local client = M.find_current()
  if client then
    return client
  end
  local config = vim.deepcopy(vim.lsp.config.stet)
  if type(config.cmd) == 'table' and vim.fn.executable(config.cmd[1]) == 0 then
    async.abort_task(('%s was not found. %s'):format(config.cmd[1], M.INSTALL_HINT))
  end
  config.root_dir = vim.fs.root(get_current_directory(), config.root_markers)
  client = vim.lsp.get_client_by_id(vim.lsp.start(config, { attach = false }) or -1)
  vim.wait(START_TIMEOUT_MS, function()
    return not client or client.initialized or client:is_stopped()
  end)
  if not (client and client.initialized) then
    async.abort_task('the server did not start; see :checkhealth stet')
  end
  return client
end

--- Without a root marker, a command applies to the working directory.
local function build_params(client, command, argument)
  local root = { root = client.root_dir or vim.fn.getcwd() }
  return { command = command, arguments = { vim.tbl_extend('keep', root, argument or {}) } }
end

--- Replace `vim.NIL`, which is truthy, with nil.
local function remove_nulls(value)
  if value == vim.NIL then
    return nil
  end
  return type(value) == 'table' and vim.tbl_map(remove_nulls, value) or value
end

--- Return the result of a command. Call it within a task.
---@param client vim.lsp.Client
---@param command string
---@param argument? table
function M.execute_command(client, command, argument)
  local err, result = async.await(function(callback)
    local params = build_params(client, command, argument)
    if not client:request('workspace/executeCommand', params, callback) then
      callback({ message = 'the server has stopped' })
    end
  end)
  if err then
    async.abort_task(err.message)
  end
  return remove_nulls(result)
end

--- For completion: return the result of a command, or nil unless a server responds quickly.
---@param command string
function M.execute_command_sync(command)
  local client = M.find_current()
  local params = client and build_params(client, command)
  local response = client
    and client:request_sync('workspace/executeCommand', params, COMPLETION_TIMEOUT_MS)
  return response and response.result
end

--- Return the directory to which the server's paths are relative.
---@param client vim.lsp.Client
---@return string
function M.get_root(client)
  local uri = M.execute_command(client, 'stet.roots').workspaces[1]
  return uri and vim.uri_to_fname(uri) or vim.fn.getcwd()
end

--- `path` is relative to `root`, or absolute for a file outside the workspace.
---@param root string
---@param path string
function M.resolve_path(root, path)
  return vim.fn.isabsolutepath(path) == 1 and path or vim.fs.joinpath(root, path)
end

return M
