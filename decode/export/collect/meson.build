rectrace_sources += files('collector.c', 'http.c', 'lineage.c', 'otlp.c', 'spans.c', 'variables.c',
                          'zipkin.c')
rectrace_deps += dependency('libcurl', version: '>=7.66')
