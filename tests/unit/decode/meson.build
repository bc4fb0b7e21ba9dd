unit_sources += files('test_escape.c', 'test_histogram.c', 'test_numbers.c', 'test_suggest.c')
