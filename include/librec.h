/*
 * librec: a lock-free binary trace recorder. docs/api.md is the reference.
 *
 * Probes record nothing until the program starts with REC_OUTPUT set, runs under `rectrace record`,
 * or calls rec_start(). They may be called from any thread and from signal handlers, and leave
 * errno alone. With -DREC_DISABLE all of this compiles to nothing, and there is no need to link.
 */
#ifndef LIBREC_H
#define LIBREC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A span that has been entered. All zeroes is a span that is not being recorded. */
typedef struct rec_span {
	uint64_t bits;
} rec_span_t;

/*
 * Each member takes the same text as its variable, which overrides it. NULL is the default.
 *
 *	struct rec_options options = { .size = sizeof(options), .output = "job.rtrace" };
 */
struct rec_options {
	size_t size;
	const char *output;   /* REC_OUTPUT */
	const char *clock;    /* REC_CLOCK */
	const char *full;     /* REC_FULL */
	const char *ring;     /* REC_RING */
	const char *ring_dir; /* REC_RING_DIR */
	const char *filter;   /* REC_FILTER */
	const char *mute;     /* REC_MUTE */
	const char *callers;  /* REC_CALLERS */
};

/*
 * These three return 0 or a negative errno, and are not for signal handlers. A failure other than
 * -EALREADY is also explained in one line on standard error.
 */

/* Starts recording; NULL takes the defaults. -EALREADY if it has started, -EINVAL for a bad option. */
int rec_start(const struct rec_options *options);
/* Returns once all that was recorded before the call is in the file. */
int rec_flush(void);
/* Finishes the trace, as exit() would. Other threads may be in probes. rec_start() may follow. */
int rec_stop(void);

/* Names the calling thread, in place of the kernel's name for it. Up to 63 bytes are copied. */
void rec_thread_name(const char *name);

/* Enters a span whose name is made at run time, and copied. */
rec_span_t span_enter_named(const char *name);

/*
 * The two probes as functions, for other languages. In C and C++ they are the inline macros
 *
 *	rec_span_t span_enter("literal");
 *	void span_exit(rec_span_t span);	on the thread that entered it, innermost first
 *	SPAN_SCOPE("literal");			a span that exits when the block does
 */
rec_span_t span_enter(const char *name);
void span_exit(rec_span_t span);

#ifdef __cplusplus
}
#endif

#ifdef REC_DISABLE
#include "librec/disabled.h"
#else
#include "librec/probe.h"
#endif

#endif
