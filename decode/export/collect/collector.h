// What the formats of spans share: whole spans in batches, to a file or to an endpoint.
#pragma once

#include "export/collect/destination.h"
#include "export/collect/resource.h"
#include "export/collect/spans.h"

struct batch {
	GPtrArray *spans; // struct span, settled; an encoder may reorder them
	struct resource resource;
	GArray *attributes; // for the encoder to list them in
};

typedef void span_encoder(GString *to, struct batch *batch);

// Writes to @output, or sends, as the flags and variables say.
enum status collector_export(const struct protocol *protocol, span_encoder *encode, char **paths,
			     const char *output);
