rectrace_sources += files('collector.c', 'http.c', 'otlp.c', 'span_context.c', 'spans.c',
                          'variables.c', 'zipkin.c')
rectrace_deps += dependency('libcurl', version: '>=7.66')
