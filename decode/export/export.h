// A format of `rectrace export` is one file that registers itself with EXPORT_FORMAT().
#pragma once

#include "cli/out.h"
#include "cli/query.h"

struct export_format {
	const char *name;
	const char *const *suffixes; // of an -o that implies the format
	const struct flag *flags;    // its own, or NULL; several formats may share a table
	bool binary;                 // not for a terminal
	enum status (*write)(struct query *query, struct out *out);
};

#define SUFFIXES(...) ((const char *const[]){ __VA_ARGS__, NULL })

// EXPORT_FORMAT(folded, .suffixes = SUFFIXES(".folded"), .write = folded_write)
#define EXPORT_FORMAT(id, ...)                                                        \
	static const struct export_format id##_format = { .name = #id, __VA_ARGS__ }; \
	__attribute__((constructor)) static void id##_format_register(void)           \
	{                                                                             \
		export_register(&id##_format);                                        \
	}                                                                             \
	struct export_format

void export_register(const struct export_format *format);
