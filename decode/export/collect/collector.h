// What the formats of collectors share: whole spans in batches, to a file or to an endpoint.
#pragma once

#include "export/collect/http.h"
#include "export/collect/spans.h"
#include "export/export.h"

struct batch {
	GPtrArray *spans;    // struct span, settled; an encoder may reorder them
	GPtrArray *resource; // OTEL_RESOURCE_ATTRIBUTES and the like: keys and values by turns
	GArray *attributes;  // for the encoder to list them in
};

// Sets batch->attributes to those of a process. The first is service.name.
void batch_list_resource(struct batch *batch, const struct trace *trace);

struct protocol {
	const char *path; // that collectors serve it at
	const char *content_type;
	// The prefixes of its environment variables, NULL-terminated. With the first prefix,
	// ENDPOINT is a whole URL. With any other it is a base, to which `path` is added.
	const char *const *prefixes;
	// These go around and between batches. A request has one batch, and a file any number.
	const char *opening, *separator, *closing;
	void (*encode)(GString *to, struct batch *batch);
	// Optional. Appends what the collector says, and sets how many spans it did not take of a
	// request that it accepted. Return: false if the reply is none of this protocol's.
	bool (*read_reply)(const struct http_reply *reply, uint64_t *rejected, GString *message);
};

extern const struct flag collector_flags[];

// Writes to @output, or sends, as the flags and variables say.
enum status collector_export(const struct protocol *protocol, char **paths, const char *output);
