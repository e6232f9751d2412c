autocmd BufNewFile,BufRead *.workload setfiletype etforge
