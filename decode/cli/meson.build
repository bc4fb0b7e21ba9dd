# Free of the replay engine, so that unit tests can link them.
cli_text_sources = files('escape.c', 'suggest.c', 'units.c')

rectrace_sources += cli_text_sources + files('follow.c')
rectrace_sources += files('command.c', 'help.c', 'json.c', 'labels.c', 'message.c',
                          'notices.c', 'out.c', 'query.c', 'span_id.c', 'threshold.c', 'values.c')
rectrace_sources += files('extent.c', 'home.c', 'marks.c', 'measure.c', 'spool.c', 'table.c', 'where.c')

version = configuration_data()
version.set_quoted('RECTRACE_VERSION', meson.project_version())
configure_file(output: 'version.h', configuration: version)
