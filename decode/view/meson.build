rectrace_sources += files('answer_call.c', 'answer_explain.c', 'answer_find.c', 'answer_run.c',
                          'answer_window.c', 'http.c', 'request.c', 'server.c', 'source.c', 'view.c')
# Only its headers: http.c loads the library.
rectrace_deps += dependency('libmicrohttpd', version: '>=0.9.71').partial_dependency(
  compile_args: true, includes: true)
