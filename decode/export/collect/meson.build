rectrace_sources += files('checkpoint.c', 'collector.c', 'destination.c', 'exponential.c',
                          'figures.c', 'http.c', 'intervals.c', 'metrics.c', 'otlp.c',
                          'otlp_common.c', 'otlp_points.c', 'resource.c', 'span_context.c',
                          'spans.c', 'variables.c', 'zipkin.c')
rectrace_deps += dependency('libcurl', version: '>=7.66')
