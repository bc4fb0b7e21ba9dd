#include "recording/message.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/base/file.h"

#define PREFIX "librec: "

// Writing to a closed pipe or an over-long file raises a signal, which the guard has held back.
static void write_harmlessly(struct text line)
{
	static const struct timespec now;
	sigset_t pending, ours;

	sigpending(&pending);

	int err = file_write(STDERR_FILENO, line);
	int raised = err == -EPIPE ? SIGPIPE : err == -EFBIG ? SIGXFSZ : 0;

	if (raised && !sigismember(&pending, raised)) {
		sigemptyset(&ours);
		sigaddset(&ours, raised);
		sigtimedwait(&ours, NULL, &now);
	}
}

void message(const char *format, ...)
{
	char line[768] = PREFIX;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line + strlen(PREFIX), sizeof(line) - strlen(PREFIX), format, arguments);
	va_end(arguments);

	size_t size = strlen(line);

	for (size_t i = 0; i < size; i++) {
		unsigned char byte = (unsigned char)line[i];
		bool is_c1 = byte == 0xc2 && ((unsigned char)line[i + 1] & 0xe0) == 0x80;

		if (is_c1)
			line[i + 1] = '?';
		if (is_c1 || byte < ' ' || byte == 0x7f)
			line[i] = '?';
	}
	line[size] = '\n';
	write_harmlessly((struct text){ line, size + 1 });
}
