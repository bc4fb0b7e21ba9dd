// The attributes that tell a collector which process spans or metrics come from.
#pragma once

#include "read/run.h"

struct resource {
	GPtrArray *given; // OTEL_RESOURCE_ATTRIBUTES: keys and values by turns
};

void resource_init(struct resource *resource);
void resource_deinit(struct resource *resource);

// Sets @list, of struct field, to the attributes of @trace. The first is service.name.
void resource_list(const struct resource *resource, const struct trace *trace, GArray *list);
