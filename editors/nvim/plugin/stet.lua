vim.api.nvim_create_user_command('Stet', function(command)
  require('stet').run_command(command.args)
end, {
  nargs = '*',
  desc = 'Findings, repairs, history, turns and dead ends',
  complete = function(_, line, column)
    return require('stet').complete_command(line:sub(1, column))
  end,
})

vim.api.nvim_create_autocmd('BufWinEnter', {
  group = vim.api.nvim_create_augroup('stet', {}),
  desc = 'Attach stet to a buffer without a filetype, which vim.lsp.enable() skips',
  callback = function(event)
    local options = vim.bo[event.buf]
    if options.filetype == '' and options.buftype == '' and event.file ~= '' then
      local client = require('stet.client').find_by_path(vim.api.nvim_buf_get_name(event.buf))
      if client then
        vim.lsp.buf_attach_client(event.buf, client.id)
      end
    end
  end,
})
