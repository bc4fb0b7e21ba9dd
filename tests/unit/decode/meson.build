sample_sources = files('sample.c')

unit_sources += sample_sources
unit_sources += files('test_escape.c', 'test_histogram.c', 'test_links.c', 'test_numbers.c',
                      'test_query.c', 'test_replay.c', 'test_suggest.c')

test('queries at once',
  executable('queries-at-once', 'queries_at_once.c', sample_sources, dependencies: query_dep))
executable('print-plan', 'print_plan.c', dependencies: query_dep)
