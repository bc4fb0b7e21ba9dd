executable('compress', 'compress.c', dependencies: [librec_dep, zstd, threads])
foreach name : ['fibers', 'server', 'thread_pool']
  executable(name, name + '.c', dependencies: [librec_dep, threads])
endforeach
executable('weekday', 'weekday.c')
executable('deadlock', 'deadlock.c', dependencies: threads)
