// OpenTelemetry's ExportMetricsServiceRequest. Requests put end to end are one request.
#pragma once

#include "export/collect/figures.h"
#include "export/collect/resource.h"
#include "export/proto.h"

struct point_encoder {
	struct proto proto;
	struct resource resource;
	bool cumulative;
	uint64_t points; // in `proto`
};

// Appends the points of @count figures from @list, which are in the order of their processes.
void otlp_put_points(struct point_encoder *encoder, struct figures *const *list, size_t count);
