executable('compress', 'compress.c', dependencies: [librec_dep, zstd, threads])
