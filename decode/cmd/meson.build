rectrace_sources += files('cover.c', 'cover_lcov.c', 'cover_summary.c', 'diff.c', 'diff_json.c',
                          'diff_stats.c', 'diff_text.c', 'dump.c', 'info.c', 'info_plans.c', 'report.c',
                          'report_sections.c', 'slowest.c', 'stacks.c', 'stacks_during.c', 'tree.c',
                          'slowest_verdicts.c', 'tree_calls.c', 'tree_draw.c', 'tree_json.c')
