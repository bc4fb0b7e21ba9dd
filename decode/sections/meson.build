library_sources += files('contention.c', 'counters.c', 'frame_times.c', 'memory.c', 'sections.c')
