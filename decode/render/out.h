// Buffered output. No call fails: a closed pipe ends the program quietly, and any other write error
// ends it with a message and STATUS_ERROR.
#pragma once

#include "base/digits.h"
#include "base/escape.h"

#define OUT_SIZE (128u << 10)

typedef struct out {
	char *at;
	const char *name; // for messages
	uint64_t flushed; // bytes so far that are no longer in the buffer
	int fd;
	bool is_file;
	bool color;
	bool unicode;           // lines and bars may be drawn with more than ASCII
	unsigned columns, rows; // of the terminal, or 0
	char *buffer;           // of OUT_SIZE
	GString *memory;        // takes the place of a file; or NULL
	struct spool *spool;    // once a file has had more than a buffer
} out_t;                        // g_autoptr() needs a name of one word

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_YELLOW,
	STYLE_CYAN,
};

// Opens @path, or standard output for NULL or "-".
struct out *out_open(const char *path);
// An output that only counts, for out_size().
struct out *out_open_counter(void);
// An output that appends to @memory.
struct out *out_open_memory(GString *memory);
void out_close(struct out *out);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(out_t, out_close)

// The width of the terminal that standard output is, or 0.
unsigned out_terminal_columns(void);

// Returns once all is written.
void out_flush(struct out *out);
// Empties the buffer, perhaps leaving it to another thread to write.
void out_spill(struct out *out);
void out_overflow(struct out *out, const char *data, size_t size);

static inline size_t out_left(const struct out *out)
{
	return (size_t)(out->buffer + OUT_SIZE - out->at);
}

static inline uint64_t out_size(const struct out *out)
{
	return out->flushed + (uint64_t)(out->at - out->buffer);
}

static inline bool out_is_counter(const struct out *out)
{
	return out->fd < 0 && !out->memory;
}

// The columns that a line of the terminal has left after @used. Any other line has no end.
static inline size_t out_columns_left(const struct out *out, size_t used)
{
	return out->columns ? out->columns - min_u64(out->columns, used) : SIZE_MAX;
}

// Where up to @size bytes, at most OUT_SIZE, can be put. Store their end in out->at.
static inline char *out_room(struct out *out, size_t size)
{
	if (unlikely(size > out_left(out)))
		out_spill(out);
	return out->at;
}

static inline void out_bytes(struct out *out, const void *data, size_t size)
{
	if (unlikely(size > out_left(out))) {
		out_overflow(out, data, size);
		return;
	}
	char *at = out->at;

	out->at += size;
	memcpy(at, data, size);
}

static inline void out_string(struct out *out, const char *string)
{
	out_bytes(out, string, strlen(string));
}

static inline void out_text(struct out *out, struct text text)
{
	out_bytes(out, text.data, text.size);
}

static inline void out_char(struct out *out, char c)
{
	out_bytes(out, &c, 1);
}

static inline __attribute__((always_inline)) void out_uint(struct out *out, uint64_t value)
{
	out->at = digits_put(out_room(out, DIGITS_MAX), value);
}

// @count is at most OUT_SIZE.
static inline void out_spaces(struct out *out, size_t count)
{
	memset(out_room(out, count), ' ', count);
	out->at += count;
}

void out_printf(struct out *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
void out_escaped(struct out *out, const char *string, enum escape style);
void out_escaped_text(struct out *out, struct text text, enum escape style);

// Prints "#rrggbb", in that colour if the output takes any.
void out_color(struct out *out, uint32_t rgb);

// Both print no escape sequence unless the output takes colour.
void out_style(struct out *out, enum style style);
void out_styled(struct out *out, enum style style, const char *format, ...) G_GNUC_PRINTF(3, 4);

// Both escape all that they format for a terminal, so the arguments may hold any text. Only a
// newline at the very end of @format is printed as it is.
void out_safe_styled(struct out *out, enum style style, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
#define out_safe(out, ...) out_safe_styled(out, STYLE_PLAIN, __VA_ARGS__)
