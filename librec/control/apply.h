// Puts settings in force, at the start and while recording: in the policy, in the traced functions'
// cells and at the gate, in the order that running threads need.
// Context: under the registry's lock.
#pragma once

#include "common/config/settings.h"
#include "common/format/schema.h"

/**
 * control_start() - Put @settings in force, and log them. Call it once the recording is open. It
 * opens the gate, unless the recording starts paused.
 * @forked: this recording continues that of the parent process, so earlier decisions stand.
 */
void control_start(const struct settings *settings, enum clock_kind clock, bool forked);

// Ahead of control_start(), so that thunks can be made for these @settings. Nothing is switched on.
void control_expect(const struct settings *settings, enum clock_kind clock);

// Closes the gate for good. These two do without the lock if they must.
void control_close(void);
bool control_is_running(void);
// Whether functions may lose their times at present. Lock-free.
bool control_is_adaptive(void);

/**
 * control_change() - Set @option, one that may change while recording, to @value.
 * Context: also the flusher's.
 * Return: false, with the reason in @problem.
 */
bool control_change(const char *option, const char *value, char problem[PROBLEM_MAX]);

// At the end of a recording. Warns of settings that had no effect. @goes_on: the program does.
void control_stop(bool goes_on);
