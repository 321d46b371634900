---@brief
---
--- stet reports the code that a coding agent removed by accident, and restores it.
--- It attaches to every file type, beside the language's own server.
---
--- ```lua
--- vim.lsp.enable('stet')
--- ```

---@type vim.lsp.Config
return {
  cmd = { 'stet', 'serve' },
  root_markers = { '.git', 'stet.toml', '.deadend' },
  -- A help page or an unnamed buffer must not start a server. `root_markers` still set the root.
  root_dir = function(bufnr, on_dir)
    if vim.bo[bufnr].buftype == '' and vim.api.nvim_buf_get_name(bufnr) ~= '' then
      on_dir()
    end
  end,
  handlers = {
    -- The server's only request offers to undo an acceptance. Neovim's prompt for it would block.
    ['window/showMessageRequest'] = function(_, params)
      vim.notify(params.message .. ' :Stet acceptances revokes it.')
      return vim.NIL
    end,
  },
}
