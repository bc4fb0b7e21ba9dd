// What the doctor reports: for each check, what was found and, if that is a problem, its remedy.
#pragma once

#include <glib.h>

#include "common/config/settings.h"

struct finding {
	const char *check;
	char *text;
	char *remedy; // NULL if all is well
};

GPtrArray *findings_create(void);
struct finding *findings_add(GPtrArray *findings, const char *check, const char *format, ...)
	G_GNUC_PRINTF(3, 4);
void finding_advise(struct finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);

// Records a short program, and reports on the clock and the probes. Alters no other recording.
void check_recording(GPtrArray *findings, const struct settings *settings);

void check_rings(GPtrArray *findings, const struct settings *settings);
