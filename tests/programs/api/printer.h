// A back end that prints a line for each callback. A span's user data is its number, from 1.
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <librec.h>
#include <stdio.h>
#include <string.h>

#define UNTRACED __attribute__((no_instrument_function))

UNTRACED static void show(const char *what, const struct rec_site *site, void **user)
{
	// A probe inside a callback must do nothing, and the program must not see this errno.
	SPAN_SCOPE("inside");

	errno = EDOM;
	printf("%s %s#%" PRIuPTR, what, site ? site->name : "-", user ? (uintptr_t)*user : 0);
}

UNTRACED static void begin(const char *what, struct rec_site *site, void **user)
{
	static uintptr_t spans;

	if (!*user)
		*user = (void *)++spans;
	show(what, site, user);
	if (site->scope[0])
		printf(" %s %s %s:%" PRIu32 " %s level=%d calls=%" PRIuPTR, site->scope,
		       site->version, strrchr(site->file, '/') + 1, site->line, site->function,
		       site->level, (uintptr_t)site->user);
	site->user = (void *)((uintptr_t)site->user + 1);
	puts("");
}

UNTRACED static void on_enter(struct rec_site *site, void **user)
{
	begin("enter", site, user);
}

UNTRACED static void on_resume(struct rec_site *site, void **user)
{
	begin("resume", site, user);
}

UNTRACED static void on_leave(struct rec_site *site, void **user)
{
	show("exit", site, user);
	puts("");
}

UNTRACED static void on_suspend(struct rec_site *site, void **user)
{
	show("suspend", site, user);
	puts("");
}

UNTRACED static void on_link(struct rec_site *site, void *user)
{
	show("link", site, &user);
	puts("");
}

UNTRACED static void on_unlink(struct rec_site *site, void *user)
{
	show("unlink", site, &user);
	puts("");
}

UNTRACED static void on_values(struct rec_site *site, void **user, enum rec_event event,
			       const struct rec_value *values, size_t count)
{
	static const char *const events[] = { "",     "attr",    "error",   "color",
					      "log",  "counter", "frame",   "alloc",
					      "free", "wait",    "acquire", "release" };

	show(events[event], site, user);
	for (const struct rec_value *value = values; count--; value++) {
		if (value->type == REC_STRING)
			printf(" '%.*s'", (int)value->size, value->as.string);
		else if (value->type == REC_DOUBLE)
			printf(" %g", value->as.real);
		else
			printf(" %" PRId64, value->as.sint);
	}
	puts("");
}

static const struct rec_backend printer = {
	sizeof(printer), on_enter, on_leave, on_values, on_resume, on_suspend, on_link, on_unlink,
};
