// A format of `rectrace export` is one file that registers itself with EXPORT_FORMAT().
#pragma once

#include "cli/reading.h"
#include "render/out.h"

struct export_format {
	const char *name;
	const char *const *suffixes;       // of an -o that implies the format
	const struct flag *flags;          // its own, or NULL; several formats may share a table
	bool binary;                       // not for a terminal
	uint64_t default_size, least_size; // for --max-size, which does not apply if they are 0
	enum status (*write)(struct query *query, struct out *out);

	// In place of write(), for a format that opens the traces itself and need not write a file.
	enum status (*run)(char **paths, const char *output);
};

#define SUFFIXES(...) ((const char *const[]){ __VA_ARGS__, NULL })

// EXPORT_FORMAT(folded, .suffixes = SUFFIXES(".folded"), .write = folded_write)
#define EXPORT_FORMAT(...) REGISTERED(export_format, export_register, __VA_ARGS__)

void export_register(const struct export_format *format);

// As query_open() or follow_open(), with the flags of `export` applied too. It is for a format
// that lists calls, and so gives no inherited frames.
struct query *export_open_query(char **paths, bool follow);

// As out_open(), but ends the program rather than garble a terminal.
struct out *export_open_output(void);

#define SIZE_UNLIMITED UINT64_MAX

// The most bytes that the chosen format may write.
uint64_t export_max_size(void);

// The call paths of the selection, for a format that repeats the whole stack for each.
struct paths *export_paths(struct query *query);

// What a flame graph goes by. A format that has one takes these flags.
enum {
	WEIGHT_SELF,
	WEIGHT_CALLS,
	WEIGHT_CPU,
};

extern int export_weight;
extern const struct flag weight_flags[];
