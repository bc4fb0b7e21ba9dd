// rectrace tree --json: the merged tree, or the inverted one.
#pragma once

#include "model/instances.h"
#include "model/paths.h"
#include "render/out.h"

// Writes the nodes in @order. @only is the one span that is selected, or NULL.
void tree_write_json(const struct query *query, struct paths *paths, const GArray *order,
		     const struct instance *only, struct out *out);
