rectrace_include = include_directories('.')
glib = dependency('glib-2.0', version: '>=2.74', include_type: 'system')
rectrace_deps = [common_dep, glib, cc.find_library('m')]

# Commands and export formats register themselves, so every source is linked in directly.
rectrace_sources = []
foreach folder : ['base', 'symbols', 'read', 'replay', 'query', 'model', 'compare', 'render',
                  'cli', 'cmd', 'export']
  subdir(folder)
endforeach
reader_sources = rectrace_sources # for tests/fuzz
subdir('export/collect')
subdir('launch')
subdir('cc')
subdir('doctor')

rectrace = executable('rectrace', rectrace_sources, 'cmd/main.c',
  # A wide load of two fields that were just stored one by one stalls, as in the loop over steps.
  c_args: cc.get_supported_arguments('-fno-tree-slp-vectorize'),
  include_directories: rectrace_include,
  dependencies: rectrace_deps,
  install: true)

if meson.can_run_host_binaries()
  subdir('manual')
endif
