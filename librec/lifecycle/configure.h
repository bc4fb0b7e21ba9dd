// From options and the environment to settings, and to the place of the trace.
// Context: inside a guard. A set-user-id program's environment counts as empty.
#pragma once

#include <librec.h>

#include "common/output/path.h"

// Whether the program's code may be written, as far as the environment tells.
bool configure_allows_patching(void);
// Whether the environment asks for a recording.
bool configure_is_wanted(void);
// Whether it asks for one of another process alone: this is a descendant, and REC_CHILDREN is off.
bool configure_is_left_out(void);

// Says so if it asks for a flight recorder, but for no recording.
void configure_warn_if_idle(void);

// Names each variable that misspells a setting.
void configure_warn_of_slips(void);

// @options may be NULL. Return: 0, or a negative errno, which has been explained.
int configure(const struct rec_options *options, struct settings *settings,
	      struct output_path *target);

// The back end that @options give, or NULL.
const struct rec_backend *configure_backend(const struct rec_options *options);

// Lets programs that this one runs join its run, if the environment started it.
// @may_add: nobody else can be reading the environment.
void configure_pass_on(const struct output_path *target, uint64_t trace_id, bool may_add);
