rectrace_include = include_directories('.')
# With the macros, a later GLib warns of any function that 2.74 lacks, and of no later deprecation.
glib = declare_dependency(
  dependencies: dependency('glib-2.0', version: '>=2.74', include_type: 'system'),
  compile_args: ['-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_74',
                 '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_74'])
rectrace_deps = [common_dep, glib, cc.find_library('m')]
# A wide load of two fields that were just stored one by one stalls, as in the loop over steps.
rectrace_args = cc.get_supported_arguments('-fno-tree-slp-vectorize')

library_sources = []
foreach folder : ['base', 'symbols', 'plan', 'args', 'read', 'replay', 'query', 'model', 'sections',
                  'explain', 'coverage', 'compare', 'index']
  subdir(folder)
endforeach
query_dep = declare_dependency(
  link_with: static_library('query', library_sources,
    c_args: rectrace_args,
    dependencies: rectrace_deps,
    pic: false),
  include_directories: rectrace_include,
  dependencies: rectrace_deps)

# Commands and export formats register themselves, so their sources are linked in directly.
rectrace_sources = []
foreach folder : ['render', 'cli', 'cmd', 'export']
  subdir(folder)
endforeach
reader_sources = rectrace_sources # for tests/fuzz
foreach folder : ['export/collect', 'instrument', 'launch', 'attach', 'cc', 'doctor', 'view']
  subdir(folder)
endforeach

rectrace = executable('rectrace', rectrace_sources, 'cmd/main.c',
  c_args: rectrace_args,
  dependencies: [query_dep, rectrace_deps],
  install: true)

if meson.can_run_host_binaries()
  subdir('manual')
endif
