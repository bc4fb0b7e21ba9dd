#include "render/out.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/sentences.h"
#include "common/base/file.h"
#include "common/format/block.h"
#include "common/output/path.h"
#include "common/ringfile/layout.h"
#include "render/message.h"
#include "render/spool.h"

_Noreturn static void out_fail(const struct out *out)
{
	if (errno != EPIPE)
		fail("cannot write %s: %s", out->name, g_strerror(errno));
	progress_end();
	_exit(STATUS_DONE);
}

static void inspect_terminal(struct out *out)
{
	const char *no_color = g_getenv("NO_COLOR");
	struct winsize size;

	out->color = !(no_color && *no_color) && g_strcmp0(g_getenv("TERM"), "dumb");
	if (!ioctl(out->fd, TIOCGWINSZ, &size)) {
		out->columns = size.ws_col;
		out->rows = size.ws_row;
	}
}

unsigned out_terminal_columns(void)
{
	struct out out = { .fd = STDOUT_FILENO };

	inspect_terminal(&out);
	return out.columns;
}

// Whether @path is a trace or a ring file, by its first bytes or, in case of damage, by its suffix.
static bool holds_trace(const char *path)
{
	if (!g_file_test(path, G_FILE_TEST_IS_REGULAR))
		return false;

	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	uint64_t magic;

	return g_str_has_suffix(path, TRACE_SUFFIX) ||
	       (fd >= 0 && !file_read(fd, &magic, sizeof(magic), 0) &&
		(is_ring_file_magic(magic) || !memcmp(&magic, TRACE_MAGIC, TRACE_MAGIC_SIZE)));
}

struct out *out_open(const char *path)
{
	struct out *out = g_new0(struct out, 1);
	struct stat status;

	(void)signal(SIGPIPE, SIG_IGN);
	(void)signal(SIGXFSZ, SIG_IGN);
	out->at = out->buffer = g_malloc(OUT_SIZE);
	out->name = "standard output";
	out->fd = STDOUT_FILENO;
	if (path && strcmp(path, "-") != 0) {
		if (holds_trace(path))
			fail("writing %s would overwrite a trace; name another file", path);
		out->name = path;
		out->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
		if (out->fd < 0)
			out_fail(out);
	}
	out->is_file = !fstat(out->fd, &status) && S_ISREG(status.st_mode);
	out->unicode = g_get_charset(NULL);
	if (isatty(out->fd))
		inspect_terminal(out);
	return out;
}

struct out *out_open_counter(void)
{
	struct out *out = g_new0(struct out, 1);

	out->at = out->buffer = g_malloc(OUT_SIZE);
	out->fd = -1;
	return out;
}

struct out *out_open_memory(GString *memory)
{
	struct out *out = out_open_counter();

	out->memory = memory;
	return out;
}

void out_close(struct out *out)
{
	out_flush(out);
	if (out->fd != STDOUT_FILENO && out->fd >= 0 && close(out->fd))
		out_fail(out);
	g_free(out->buffer);
	g_free(out);
}

static void check(const struct out *out, int error)
{
	if (!error)
		return;
	errno = error;
	out_fail(out);
}

void out_flush(struct out *out)
{
	size_t size = (size_t)(out->at - out->buffer);

	out->flushed += size;
	out->at = out->buffer;
	if (out->memory)
		g_string_append_len(out->memory, out->buffer, (gssize)size);
	if (out->fd < 0)
		return;
	// A terminal or a pager would mix the bar with the output.
	if (!out->is_file)
		progress_end();
	if (out->spool)
		check(out, spool_finish(g_steal_pointer(&out->spool)));
	check(out, write_all(out->fd, out->buffer, size));
}

void out_spill(struct out *out)
{
	if (out->is_file && !out->spool)
		out->spool = spool_create(out->fd, OUT_SIZE);
	if (!out->spool) {
		out_flush(out);
		return;
	}
	size_t size = (size_t)(out->at - out->buffer);

	out->flushed += size;
	check(out, spool_swap(out->spool, &out->buffer, size));
	out->at = out->buffer;
}

void out_overflow(struct out *out, const char *data, size_t size)
{
	while (size) {
		size_t part = min_u64(size, OUT_SIZE);

		out->at = mempcpy(out_room(out, part), data, part);
		data += part;
		size -= part;
	}
}

void out_escaped(struct out *out, const char *string, enum escape style)
{
	out_escaped_text(out, text_of(string), style);
}

void out_escaped_text(struct out *out, struct text text, enum escape style)
{
	g_autoptr(GString) escaped = g_string_new(NULL);

	escape_append(escaped, text, style);
	out_text(out, string_text(escaped));
}

void out_style(struct out *out, enum style style)
{
	static const char *const sequences[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",    [STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_YELLOW] = "\033[33m", [STYLE_CYAN] = "\033[36m",
	};

	if (out->color)
		out_string(out, sequences[style]);
}

void out_printf(struct out *out, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	out_string(out, text);
}

void out_styled(struct out *out, enum style style, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);

	out_style(out, style);
	out_string(out, text);
	out_style(out, STYLE_PLAIN);
}

void out_safe_styled(struct out *out, enum style style, const char *format, ...)
{
	g_autofree char *text = FORMATTED(format);
	bool ends_line = g_str_has_suffix(format, "\n");

	if (style)
		out_style(out, style);
	out_escaped_text(out, (struct text){ text, strlen(text) - ends_line }, ESCAPE_TERMINAL);
	if (style)
		out_style(out, STYLE_PLAIN);
	out_bytes(out, "\n", ends_line);
}

void out_color(struct out *out, uint32_t rgb)
{
	if (out->color)
		out_printf(out, "\033[38;2;%u;%u;%um", rgb >> 16 & 255, rgb >> 8 & 255, rgb & 255);
	out_printf(out, "#%06x", rgb & 0xffffff);
	out_style(out, STYLE_PLAIN);
}
