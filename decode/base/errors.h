// How the code below the commands reports failure. It never prints, and never ends the program.
#pragma once

#include <glib.h>
#include <stdbool.h>

// The outcome of a check or a comparison, and the exit status of a command.
enum status {
	STATUS_DONE,
	STATUS_DIFFERENT, // a difference, or a failed threshold
	STATUS_ERROR,
};

#define RECTRACE_ERROR g_quark_from_static_string("rectrace")

// Sets *@error to a message that names the cause and the next step. The result is always false.
#define set_error(error, ...)                                       \
	({                                                          \
		g_set_error(error, RECTRACE_ERROR, 0, __VA_ARGS__); \
		false;                                              \
	})
