// A flag for each setting, for the commands that begin a recording.
#pragma once

#include <glib.h>

#include "common/config/settings.h"

// For `add_flags` of a struct command.
void setting_flags_add(GArray *flags);
// Checks each setting, from its flag or else the environment, and leaves it in @settings and in the
// environment. @when_full: what REC_FULL is unless it is given.
void setting_flags_export(struct settings *settings, const char *when_full);
