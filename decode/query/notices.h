// What a user must know before trusting a result, each with its next step.
#pragma once

#include "replay/walker.h"

#define HOW_TO_ADD_PROBES                                                                      \
	"build it with `rectrace cc` (as in make clean; make CC=\"rectrace cc gcc\"), or add " \
	"span_enter() "                                                                        \
	"calls from <librec.h>"

// Prints the run's warnings, its loss, and the anomalies that walks have met, to standard error.
void notices_print(const struct run *run, const struct walker *walker);
