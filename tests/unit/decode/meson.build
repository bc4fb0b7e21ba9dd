unit_sources += files('test_escape.c', 'test_histogram.c', 'test_numbers.c', 'test_suggest.c')
unit_sources += files('../../../decode/base/escape.c', '../../../decode/base/suggest.c',
                      '../../../decode/base/units.c', '../../../decode/model/histogram.c')
