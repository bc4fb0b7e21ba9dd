rectrace_sources += files('doctor.c', 'finding.c', 'rings.c', 'trial.c')

# A program of its own, because rectrace must not record itself when REC_OUTPUT is set.
executable('rectrace-trial', 'trial_program.c',
  include_directories: public_include,
  link_with: librec_static,
  dependencies: [zstd, urcu, threads],
  install: true,
  install_dir: get_option('libexecdir'))

helper = configuration_data()
helper.set_quoted('HELPER_DIR', get_option('libexecdir'))
helper.set_quoted('HELPER_ABSOLUTE_DIR', get_option('prefix') / get_option('libexecdir'))
configure_file(output: 'helper.h', configuration: helper)
