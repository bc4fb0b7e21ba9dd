/*
 * librec: a lock-free binary trace recorder. docs/api.md is the reference.
 *
 * Probes record nothing until the program starts with REC_OUTPUT set, runs under `rectrace record`,
 * or calls rec_start(). They may be called from any thread and from signal handlers, never call
 * malloc, and leave errno alone. With -DREC_DISABLE all of this compiles to nothing, and there is
 * no need to link. -DREC_USDT adds probes for debuggers and kernel tracers, with or without that.
 *
 * The probes are macros. Where "name" stands, it must be a string literal, and a level must be a
 * constant. Values are integers, doubles, bools, strings or pointers, and are evaluated only while
 * something is being recorded.
 *
 *	rec_span_t span_enter("name");
 *	rec_span_t span_enter_at(level, "name");
 *	rec_span_t span_enter_remote("name", const char *traceparent);
 *	void span_exit(rec_span_t span);	where it was entered, innermost first
 *	SPAN_SCOPE("name");			a span that exits when the block does
 *	SPAN_SCOPE_AT(level, "name");
 *
 *	span_attr(span, "key", value);
 *	span_error(span, const char *message);
 *	span_color(span, 0xRRGGBB);
 *	rec_log(level, "format with {} and {}", value, value);	up to eight values
 *	rec_counter("name", number);
 *	rec_frame("name");
 *	rec_alloc(pointer, size);
 *	rec_free(pointer);
 *	rec_lock_wait("name", pointer);
 *	rec_lock_acquire("name", pointer);
 *	rec_lock_release("name", pointer);
 *	rec_task_t rec_task_begin("name");
 *	bool rec_recording(void);
 *
 * A library sets these before it includes this file, or on the command line:
 *
 *	REC_SCOPE		its name, such as "libfoo"
 *	REC_SCOPE_VERSION	such as "1.4.2"
 *	REC_SCOPE_ENABLED	0 compiles its probes away
 *	REC_MIN_LEVEL		probes below this level are compiled away
 */
#ifndef LIBREC_H
#define LIBREC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define REC_TRACE 1 /* that of traced functions */
#define REC_DEBUG 2
#define REC_INFO 3 /* that of every probe that takes no level */
#define REC_WARN 4
#define REC_ERROR 5

#define REC_STRING_MAX 1024     /* bytes kept of a string value; the trace marks the cut */
#define REC_VALUES_MAX 8        /* in one log message */
#define REC_TRACEPARENT_SIZE 56 /* with the terminator */

/* In each of these three, all zeroes is one that is not being recorded, and is safe to use. */

typedef struct rec_span_handle {
	uint64_t bits;
} rec_span_t;

/* A span with a stack of its own, which can be suspended and go on in another thread. */
typedef struct rec_task_handle {
	rec_span_t span; /* for values, while the task runs */
	uint64_t bits;
} rec_task_t;

/* Stands for the span in which it was made, in work that runs elsewhere. */
typedef struct rec_link_handle {
	uint64_t bits[3];
} rec_link_t;

enum rec_type {
	REC_UINT,
	REC_INT,
	REC_DOUBLE,
	REC_BOOL, /* in `uint` */
	REC_STRING
};

struct rec_value {
	enum rec_type type;
	uint32_t size; /* of a string; 0 if it is terminated */
	union {
		uint64_t uint;
		int64_t sint;
		double real;
		const char *string;
	} as;
};

/* What a back end's `values` callback is told of, and the values that it gets. */
enum rec_event {
	REC_EVENT_ATTR = 1, /* the site's name is the key; any one value */
	REC_EVENT_ERROR,    /* the message */
	REC_EVENT_COLOR,    /* 0xRRGGBB */
	REC_EVENT_LOG,      /* the site's name is the format */
	REC_EVENT_COUNTER,  /* a number */
	REC_EVENT_FRAME,    /* none */
	REC_EVENT_ALLOC,    /* the address and the size */
	REC_EVENT_FREE,     /* these four: the address */
	REC_EVENT_LOCK_WAIT,
	REC_EVENT_LOCK_ACQUIRE,
	REC_EVENT_LOCK_RELEASE
};

/* Where a probe stands. It lasts as long as the process, and no string is NULL. */
struct rec_site {
	const char *name, *file, *function, *scope, *version;
	uint32_t line;
	int level;
	void *user; /* the back end's, and NULL at first */
};

/*
 * Callbacks that take the recorder's place; any may be NULL. They run on the probe's thread, and
 * probes inside them do nothing. *@user belongs to one span, and is NULL at first.
 */
struct rec_backend {
	size_t size;
	void (*enter)(struct rec_site *site, void **user);
	void (*exit)(struct rec_site *site, void **user);
	/* @user is that of the span concerned, the innermost, or NULL. Strings have a size. */
	void (*values)(struct rec_site *site, void **user, enum rec_event event,
		       const struct rec_value *values, size_t count);
	/* A task is resumed before its enter, and suspended after its exit. */
	void (*resume)(struct rec_site *site, void **user);
	void (*suspend)(struct rec_site *site, void **user);
	/* These get the span that made the link, as it was then, or NULL for both. */
	void (*link)(struct rec_site *site, void *user);
	void (*unlink)(struct rec_site *site, void *user);
};

/*
 * Each member takes the same text as its variable, which overrides it. NULL is the default.
 *
 *	struct rec_options options = { .size = sizeof(options), .output = "job.rtrace" };
 */
struct rec_options {
	size_t size;
	const char *output;                /* REC_OUTPUT */
	const char *clock;                 /* REC_CLOCK */
	const char *full;                  /* REC_FULL */
	const char *ring;                  /* REC_RING */
	const char *ring_dir;              /* REC_RING_DIR */
	const char *flushers;              /* REC_FLUSHERS */
	const char *filter;                /* REC_FILTER */
	const char *mute;                  /* REC_MUTE */
	const char *callers;               /* REC_CALLERS */
	const char *level;                 /* REC_LEVEL */
	const char *sample;                /* REC_SAMPLE */
	const char *paused;                /* REC_PAUSED */
	const char *keep;                  /* REC_KEEP */
	const char *trigger;               /* REC_TRIGGER */
	const struct rec_backend *backend; /* copied; with one, no trace is written */
	const char *patch;                 /* REC_PATCH */
	const char *timing;                /* REC_TIMING */
	const char *sched;                 /* REC_SCHED */
	const char *rotate;                /* REC_ROTATE */
	const char *children;              /* REC_CHILDREN */
	const char *retain;                /* REC_RETAIN */
};

/*
 * These four return 0 or a negative errno, and are not for signal handlers. A bad option or a
 * failure to write is also explained in one line on standard error.
 */

/* Starts recording; NULL takes the defaults. -EALREADY if started, -EINVAL for a bad option. */
int rec_start(const struct rec_options *options);
/*
 * Changes "filter", "level", "sample", "paused", "trigger", "mute" or "timing". -ESRCH if nothing
 * has been started.
 */
int rec_set(const char *option, const char *value);
/* Returns once all that was recorded before the call can be read from the trace. */
int rec_flush(void);
/* Finishes the trace, as exit() would. Other threads may be in probes. rec_start() may follow. */
int rec_stop(void);

/* Has a flight recorder save what it holds, and returns at once. -ESRCH if there is none. */
int rec_snapshot(void);

/* Names the calling thread, in place of the kernel's name for it. Up to 63 bytes are copied. */
void rec_thread_name(const char *name);

/*
 * From rec_task_begin() or rec_task_resume() until rec_task_suspend() or rec_task_end(), all that
 * the calling thread records belongs to the task. rec_task_end() takes a suspended one too.
 */
void rec_task_suspend(rec_task_t task);
void rec_task_resume(rec_task_t task);
void rec_task_end(rec_task_t task);

/* Spans entered between rec_link() and rec_unlink() belong under the span that made the link. */
rec_link_t rec_link_create(void);
void rec_link(rec_link_t link);
void rec_unlink(rec_link_t link);

/* Writes the W3C header that makes @span a remote call's parent; or "", and returns false. */
bool span_traceparent(rec_span_t span, char traceparent[REC_TRACEPARENT_SIZE]);

/* Probes with names that are made at run time, and copied. They also serve other languages. */
rec_span_t span_enter_named(const char *name);
rec_task_t rec_task_begin_named(const char *name);
void span_attr_named(rec_span_t span, const char *key, const struct rec_value *value);
void rec_counter_named(const char *name, const struct rec_value *value);
void rec_log_named(int level, const char *format, const struct rec_value *values, size_t count);

/* These macros are functions too. */
rec_span_t span_enter(const char *name);
void span_exit(rec_span_t span);
bool rec_recording(void);

#ifdef __cplusplus
}
#endif

#include "librec/base.h"

/* clang-format off */
#if defined(REC_SCOPE_ENABLED) && !REC_SCOPE_ENABLED
#include "librec/disabled.h"
#elif defined(REC_DISABLE) && defined(REC_USDT)
#include "librec/disabled.h"
#include "librec/usdt.h"
#include "librec/marks.h"
#elif defined(REC_DISABLE)
#include "librec/disabled.h"
#elif defined(REC_USDT)
#include "librec/probe.h"
#include "librec/usdt.h"
#include "librec/marks.h"
#else
#include "librec/probe.h"
#include "librec/marks.h"
#endif
/* clang-format on */

#endif
