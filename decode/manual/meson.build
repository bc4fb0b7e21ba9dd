# rectrace with another main(), which prints its tables of commands and flags in other forms.
manual = executable('rectrace-manual', 'completion.c', 'main.c', 'man.c',
  objects: rectrace.extract_objects(rectrace_sources),
  dependencies: [query_dep, rectrace_deps])

custom_target(
  output: 'rectrace.1',
  command: [manual, 'man'],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1')
custom_target(
  output: 'rectrace',
  input: 'completion.bash',
  command: [manual, 'completion', '@INPUT@'],
  capture: true,
  install: true,
  install_dir: get_option('datadir') / 'bash-completion' / 'completions')
