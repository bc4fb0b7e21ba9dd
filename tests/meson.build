subdir('unit')

unit = executable('unit-tests', unit_sources,
  include_directories: rectrace_include,
  link_with: internal_lib,
  dependencies: [dependency('criterion', include_type: 'system'), urcu, iberty, rectrace_deps])
test('unit', unit, timeout: 240)
