library_sources += files('abi.c', 'compile.c', 'hooks.c', 'known.c', 'request.c', 'signature.c',
                         'types.c')
