--- The :Stet command.

local async = require('stet.async')
local dead_ends = require('stet.dead_ends')
local findings = require('stet.findings')
local history = require('stet.history')
local rewind = require('stet.rewind')
local turns = require('stet.turns')

local M = {}

local function list_file_completions(prefix)
  return vim.fn.getcompletion(prefix, 'file')
end

--- `run` receives the rest of the command line, and `complete` lists candidates for it.
---@type table<string, { run: fun(argument: string), complete?: fun(prefix: string): string[] }>
local SUBCOMMANDS = {
  findings = { run = findings.list_findings },
  restore = { run = findings.restore_file, complete = findings.list_damaged_files },
  review = { run = findings.review_file, complete = findings.list_review_arguments },
  acceptances = { run = findings.browse_acceptances },
  history = { run = history.browse_versions, complete = list_file_completions },
  losses = { run = history.browse_losses },
  turns = { run = turns.browse_turns },
  rewind = { run = rewind.run_command, complete = rewind.list_arguments },
  deadends = { run = dead_ends.browse_entries, complete = dead_ends.list_statuses },
}

local SUBCOMMAND_NAMES = vim.tbl_keys(SUBCOMMANDS)
table.sort(SUBCOMMAND_NAMES)

---@param arguments string
function M.run_command(arguments)
  local name, argument = vim.trim(arguments):match('^(%S*)%s*(.*)$')
  local subcommand = SUBCOMMANDS[name == '' and 'findings' or name]
  async.run_task(function()
    if not subcommand then
      local names = table.concat(SUBCOMMAND_NAMES, ', ')
      async.abort_task(('unknown subcommand %s; expected one of %s'):format(name, names))
    end
    subcommand.run(argument)
  end)
end

---@param line string The command line, up to the cursor
---@return string[]
function M.complete_command(line)
  local prefix = line:match('Stet%s+(.*)$') or ''
  local name, argument = prefix:match('^(%S+)%s+(.*)$')
  local candidates = SUBCOMMAND_NAMES
  if name then
    local complete = vim.tbl_get(SUBCOMMANDS, name, 'complete')
    candidates, prefix = complete and complete(argument) or {}, argument
  end
  -- Neovim replaces only the last word.
  local last_word_start = prefix:find('%S*$')
  return vim
    .iter(candidates)
    :filter(function(candidate)
      return vim.startswith(candidate, prefix)
    end)
    :map(function(candidate)
      return candidate:sub(last_word_start)
    end)
    :totable()
end

return M
