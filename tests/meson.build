subdir('unit')

unit = executable('unit-tests', unit_sources,
  link_with: internal_lib,
  dependencies: [dependency('criterion', include_type: 'system'), urcu, iberty, query_dep])
test('unit', unit, timeout: 240)
