--- :Stet turns

local clients = require('stet.client')
local rewind = require('stet.rewind')
local ui = require('stet.ui')

local M = {}

-- A report checks the turn's files again, so the menu loads only those of the latest turns.
local EAGER_REPORT_COUNT = 10
local QUICKFIX_TYPES = { error = 'E', warning = 'W', info = 'I' }

local function count_matches(items, predicate)
  return #vim.tbl_filter(predicate, items)
end

local function fetch_report(client, turn)
  return clients.execute_command(client, 'stet.turn.summary', { turn = turn.number })
end

local function format_turn(turn)
  local details = { ui.format_count(#turn.files, 'file') }
  local rewound_count = count_matches(turn.files, function(file)
    return file.rewound
  end)
  if rewound_count > 0 and rewound_count < #turn.files then
    table.insert(details, rewound_count .. ' rewound')
  elseif turn.rewound or rewound_count > 0 then
    table.insert(details, 'rewound')
  elseif not turn.ended then
    table.insert(details, 'running')
  end
  local report = turn.report or { discarded = {}, findings = {} }
  local notice_count = count_matches(report.findings, function(finding)
    return finding.severity == 'info'
  end)
  local loss_count = #report.discarded + #report.findings - notice_count
  if loss_count > 0 then
    table.insert(details, ui.format_count(loss_count, 'loss', 'losses'))
  end
  if notice_count > 0 then
    table.insert(details, ui.format_count(notice_count, 'notice'))
  end
  local prompt = turn.prompt == '' and '(no message)' or ui.format_label(turn.prompt)
  return ('#%d  %s  (%s)'):format(turn.number, prompt, table.concat(details, ', '))
end

local function describe_change(file)
  local state = file.change .. (file.rewound and ', rewound' or '')
  return file.doubt and ('%s: %s'):format(state, file.doubt) or state
end

local function show_diff(client, turn)
  local result = clients.execute_command(client, 'stet.turn.diff', { turn = turn.number })
  ui.show_text(result.diff, 'diff')
end

local function list_files(client, turn)
  local root = clients.get_root(client)
  local items = vim.tbl_map(function(file)
    local filename = clients.resolve_path(root, file.path)
    return { filename = filename, lnum = 1, text = describe_change(file) }
  end, turn.files)
  ui.open_quickfix(format_turn(turn), items)
end

local function list_losses(client, turn)
  local root, report, items = clients.get_root(client), fetch_report(client, turn), {}
  for _, loss in ipairs(report.discarded) do
    local text = 'discarded ' .. ui.format_count(loss.lines, 'line')
    table.insert(items, {
      filename = clients.resolve_path(root, loss.name),
      lnum = 1,
      type = 'E',
      text = loss.command and ('%s; `%s` restores them'):format(text, loss.command) or text,
    })
  end
  for _, finding in ipairs(report.findings) do
    table.insert(items, {
      filename = clients.resolve_path(root, finding.path),
      lnum = finding.line,
      type = QUICKFIX_TYPES[finding.severity],
      text = finding.message,
    })
  end
  if #items == 0 then
    return ui.show_message(('turn %d has no losses or notices'):format(turn.number))
  end
  ui.open_quickfix(format_turn(turn), items)
end

local function rewind_file(client, turn)
  local file = ui.select_item('File to rewind', turn.files, function(candidate)
    return ('%s  (%s)'):format(ui.format_label(candidate.path), describe_change(candidate))
  end)
  if file then
    rewind.run_rewind(client, { turn = turn.number, paths = { file.path } })
  end
end

function M.browse_turns()
  local client = clients.get_current()
  local turns = vim.iter(clients.execute_command(client, 'stet.turn.list').turns):rev():totable()
  if #turns == 0 then
    return ui.show_message('no turns yet. `stet setup` connects an agent.')
  end
  for _, turn in ipairs(vim.list_slice(turns, 1, EAGER_REPORT_COUNT)) do
    -- A failure must not hide the turn. Listing its losses shows the error.
    local ok, report = pcall(fetch_report, client, turn)
    turn.report = ok and report or nil
  end
  local turn = ui.select_item('Turns', turns, format_turn)
  if not turn then
    return
  end
  -- stylua: ignore
  ui.select_action(format_turn(turn), {
    { 'Show its diff', function() show_diff(client, turn) end },
    { 'List its files', function() list_files(client, turn) end },
    { 'List its losses and notices', function() list_losses(client, turn) end },
    { 'Rewind to before it', function() rewind.run_rewind(client, { turn = turn.number }) end },
    { 'Rewind one file', function() rewind_file(client, turn) end },
  })
end

return M
