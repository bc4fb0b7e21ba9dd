// Replays a selection into a timeline format, within --max-size.
#pragma once

#include "export/timeline_target.h"
#include "query/query.h"

// Viewers slow down, and then fail, not far above this.
#define VIEWER_SIZE_MAX (200u << 20)
#define VIEWER_SIZE_MIN (16u << 10)

// What @out holds already counts towards the size, and so do @tail bytes that the caller may add.
// If anything is left out, the run gets a warning.
void timeline_write(struct query *query, struct out *out, const struct timeline_ops *ops,
		    size_t tail);
