--- :checkhealth stet

local health = vim.health

local M = {}

local VERSION_TIMEOUT_MS = 20000

local function check_executable(executable)
  if vim.fn.executable(executable) == 0 then
    return health.error(executable .. ' was not found', require('stet.client').INSTALL_HINT)
  end
  local result = vim.system({ executable, '--version' }, { text = true }):wait(VERSION_TIMEOUT_MS)
  if result.code == 0 then
    health.ok(('%s, at %s'):format(vim.trim(result.stdout), vim.fn.exepath(executable)))
  else
    health.error(('`%s --version` failed: %s'):format(executable, result.stderr))
  end
end

local function check_clients()
  local clients = vim.lsp.get_clients({ name = 'stet' })
  for _, client in ipairs(clients) do
    if client.root_dir then
      health.ok('Watching ' .. client.root_dir)
    else
      health.info('Outside a project (.git, stet.toml or .deadend), only open files are checked')
    end
  end
  if #clients == 0 then
    health.warn('No server is running', {
      "Call vim.lsp.enable('stet') in your configuration, and open a file",
      'If it still does not start, read ' .. vim.lsp.log.get_filename(),
    })
  end
end

function M.check()
  health.start('stet')
  if vim.fn.has('nvim-0.11') == 0 then
    return health.error('stet needs Neovim 0.11 or later')
  end
  local command = vim.lsp.config.stet.cmd
  if type(command) == 'table' then
    check_executable(command[1])
  end
  check_clients()
  health.info('`stet doctor` checks the settings, the store and the agents')
end

return M
