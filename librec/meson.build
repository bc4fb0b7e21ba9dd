librec_include = include_directories('.')
urcu = dependency('liburcu-bp')
threads = dependency('threads')
is_x86_64 = host_machine.cpu_family() == 'x86_64'

common_sources = []
librec_sources = []
foreach folder : ['base', 'elf', 'format', 'config', 'plan', 'clock', 'ringfile', 'ring',
                  'encode', 'output', 'recover']
  subdir('common' / folder)
endforeach
foreach folder : ['recording', 'thread', 'sched', 'policy', 'code', 'patch', 'control', 'flush',
                  'backend', 'lifecycle', 'emit', 'sources/manual', 'sources/hooks',
                  'sources/planned', 'sources/attach', 'sources/stubs']
  subdir(folder)
endforeach

# The library must not trace itself, whatever flags the whole build was given.
librec_args = cc.get_supported_arguments('-fno-instrument-functions', '-fno-plt',
                                         '-fno-semantic-interposition')

# What the decoder and the tests share with the library.
common_lib = static_library('common', common_sources,
  c_args: librec_args,
  include_directories: [public_include, librec_include],
  dependencies: [zstd, threads],
  pic: true)
common_dep = declare_dependency(
  link_with: common_lib,
  include_directories: [public_include, librec_include],
  dependencies: [zstd, cc.find_library('z'), threads])

# Hooks run among the program's live vector registers, and save only the general ones.
internal_args = ['-include', 'recording/strings.h']
internal_args += is_x86_64 ? ['-mgeneral-regs-only'] : []
# Without them GCC would clear even a small structure by `rep stos`, which is slow to start.
internal_args += cc.get_supported_arguments('-mmemset-strategy=unrolled_loop:256:noalign,rep_8byte:-1:noalign')
internal_lib = static_library('internal', librec_sources,
  c_args: librec_args + internal_args,
  include_directories: [public_include, librec_include],
  dependencies: [zstd, static_zlib, iberty, urcu, threads],
  pic: true)

# -z now keeps the loader out of signal handlers and the flusher.
version_script = meson.current_source_dir() / 'librec.map'
librec_shared = shared_library('rec', 'lifecycle/pin.c',
  c_args: librec_args,
  include_directories: [public_include, librec_include],
  link_whole: [internal_lib, common_lib],
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,-z,now'],
  link_depends: version_script,
  dependencies: [zstd, static_zlib, iberty, urcu, threads],
  version: meson.project_version(),
  soversion: '0',
  install: true)

# The archive holds one object with the same exports, so that no inner name can clash with one of
# the program's.
librec_object = custom_target('librec.o',
  input: ['librec.map', internal_lib, common_lib],
  output: 'librec.o',
  command: [find_program('prelink.sh'), '@OUTPUT@', '@INPUT@',
            find_program('objcopy'), cc.cmd_array()])
librec_static = static_library('rec', librec_object, install: true)

librec_hooks = static_library('rec-hooks', stub_sources,
  c_args: stub_args,
  include_directories: [public_include, librec_include],
  gnu_symbol_visibility: 'hidden',
  pic: true,
  install: true)

if is_x86_64
  shared_module('rec-agent', 'agent/agent.c', 'agent/x86_64_return.S',
    c_args: stub_args,
    include_directories: [public_include, librec_include],
    link_with: librec_shared,
    link_args: ['-Wl,-z,initfirst,-z,now,-z,nodelete'],
    install_rpath: '$ORIGIN',
    install: true)
endif

librec_dep = declare_dependency(link_with: librec_shared, include_directories: public_include)
librec_static_dep = declare_dependency(link_with: librec_static,
  include_directories: public_include,
  dependencies: [urcu, threads])
# For a project that has this one as a subproject.
meson.override_dependency('librec', librec_dep, static: false)
meson.override_dependency('librec', librec_static_dep, static: true)

install_headers('../include/librec.h', '../include/librec.hpp')
install_headers('../include/librec/base.h', '../include/librec/disabled.h',
                '../include/librec/marks.h', '../include/librec/probe.h',
                '../include/librec/tracy.h', '../include/librec/usdt.h', subdir: 'librec')
import('pkgconfig').generate(librec_shared,
  name: 'librec',
  filebase: 'librec',
  requires_private: urcu,
  libraries_private: threads,
  description: 'Lock-free binary trace recorder')
