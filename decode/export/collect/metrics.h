// export --metrics: counters and each name's latency histogram, as OpenTelemetry metrics.
#pragma once

#include "export/export.h"

// Writes to @output, or sends, as the flags and variables say.
enum status metrics_export(char **paths, const char *output);
