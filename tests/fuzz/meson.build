# scripts/fuzz configures this with Clang, and with everything instrumented.
fuzz_support = declare_dependency(
  sources: files('support.c'),
  link_args: ['-fsanitize=fuzzer', '-Wl,--wrap=mmap64,--wrap=munmap'],
  dependencies: common_dep)

# Telling the fuzzer of each comparison would be most of the readers' time, and teach it little:
# numbers in a trace are varints, and no operand is found among its bytes.
readers = static_library('readers', library_sources, reader_sources,
  c_args: ['-Dmain=rectrace_main', '-Wno-missing-prototypes',
           '-fno-sanitize-coverage=trace-cmp'],
  include_directories: rectrace_include,
  dependencies: rectrace_deps)
fuzz_readers = declare_dependency(
  link_whole: readers,
  include_directories: rectrace_include,
  dependencies: [fuzz_support, rectrace_deps])

alias_target('fuzzers',
  executable('trace', 'trace.c', 'trace_mutator.c',
    link_args: '-Wl,--wrap=fail,--wrap=query_create',
    dependencies: fuzz_readers),
  executable('rings', 'rings.c', dependencies: fuzz_readers),
  executable('plan', 'plan.c', dependencies: fuzz_readers),
  executable('elf', 'elf.c', '../../librec/code/debug_section.c', '../../librec/code/lines.c',
    '../../librec/policy/demangle.c',
    dependencies: fuzz_support),
  executable('settings', 'settings.c', dependencies: fuzz_support))
