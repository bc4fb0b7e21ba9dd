// What the snippets of docs/api.md take for granted.
#pragma once

#include <librec.h>
#include <stdio.h>

#ifdef __cplusplus
#include <filesystem>

static std::filesystem::path path = "a.txt";
#else
static struct work {
	rec_task_t task;
	rec_link_t link;
} work;

#define path "/index"
#define job (&work)
#define warm_up() span_exit(span_enter("warm_up"))
#define start_read(request) span_exit(span_enter("start_read"))
#define send_reply(request) span_exit(span_enter("send_reply"))
#define pool_submit(job) span_exit(span_enter("pool_submit"))
#define run(job) span_exit(span_enter("run"))
#define header_value(name) "00-0123456789abcdef0123456789abcdef-0123456789abcdef-01"
#define add_header(name, value) printf("%s: %s\n", name, value)
#define zone_begin(name, file, line) (printf("begin %s\n", name), (void *)"zone")
#define zone_end(zone) printf("end %s\n", (const char *)(zone))

// A name that snippets may declare again.
static struct work *const request = &work;
#endif
