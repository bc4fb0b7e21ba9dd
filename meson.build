project('librec', 'c',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'])

cc = meson.get_compiler('c')
# For __rseq_offset and _dl_find_object().
if not cc.compiles('''#include <features.h>
                      _Static_assert(__GLIBC_PREREQ(2, 35), "");''', name: 'glibc >= 2.35')
  error('librec needs glibc 2.35 or later')
endif
add_project_arguments('-D_GNU_SOURCE', language: 'c')
add_project_arguments(cc.get_supported_arguments(
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2', '-Wundef', '-Wvla',
  '-Wpointer-arith', '-Wwrite-strings', '-Wno-missing-field-initializers',
  '-Wno-format-truncation', '-Wno-tsan'), language: 'c')

public_include = include_directories('include')
# Compressing without malloc needs the part of zstd's API that may be used only in a static link.
zstd = dependency('libzstd', version: '>=1.4', static: true)
# The program may have a zlib of its own, and may trace it.
static_zlib = cc.find_library('z', static: true)
# Debian has libiberty's headers in a folder of their own, and Fedora does not.
iberty_folder = cc.has_header('libiberty/demangle.h') ? 'libiberty/' : ''
iberty = declare_dependency(
  dependencies: cc.find_library('iberty', static: true, has_headers: iberty_folder + 'demangle.h'),
  compile_args: ['-DLIBIBERTY_MAIN_H=<@0@libiberty.h>'.format(iberty_folder),
                 '-DLIBIBERTY_CTYPE_H=<@0@safe-ctype.h>'.format(iberty_folder),
                 '-DLIBIBERTY_DEMANGLE_H=<@0@demangle.h>'.format(iberty_folder)])

subdir('librec')
if not meson.is_subproject()
  subdir('examples')
endif
if get_option('rectrace')
  subdir('decode')
endif
if get_option('tests')
  subdir('tests')
endif
if get_option('fuzz')
  subdir('tests/fuzz')
endif
