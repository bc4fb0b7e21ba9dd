# --help lists the formats in the order in which they are linked.
rectrace_sources += files('folded.c', 'chrome.c', 'perfetto.c', 'pprof.c', 'html.c')
rectrace_sources += files('export.c', 'left_out.c', 'markers.c', 'page_frame.c', 'page_summary.c',
                          'page_text.c', 'proto.c', 'size_budget.c', 'timeline.c',
                          'timeline_target.c')

rectrace_sources += custom_target(
  output: 'page_files.h',
  input: files(
    'page/page.html', 'page/page.css', 'page/common.js', 'page/model.js', 'page/surface.js',
    'page/marks.js', 'page/lanes.js', 'page/timeline.js', 'page/controls.js', 'page/chosen.js',
    'page/flame.js', 'page/report.js', 'page/exported.js', 'page/served.js', 'page/main.js'),
  command: [find_program('page/embed.sh'), '@INPUT@'],
  capture: true)
