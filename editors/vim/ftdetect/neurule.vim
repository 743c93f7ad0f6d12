" vint: -ProhibitAutocmdWithNoGroup
autocmd BufNewFile,BufRead *.nrl setfiletype neurule
