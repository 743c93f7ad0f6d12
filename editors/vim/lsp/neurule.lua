-- Neovim reads this on `vim.lsp.enable("neurule")`.
return {
  cmd = { "neurule", "lsp" },
  filetypes = { "neurule" },
  root_markers = { ".git" },
}
