rectrace_sources += files('command.c', 'follow.c', 'help.c', 'reading.c')

version = configuration_data()
version.set_quoted('RECTRACE_VERSION', meson.project_version())
configure_file(output: 'version.h', configuration: version)
