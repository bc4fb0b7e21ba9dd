// rectrace tree: the merged tree, or the inverted one, drawn for a person.
#pragma once

#include "model/paths.h"
#include "render/out.h"

struct tree_style {
	bool all; // every row, with its whole name
	bool inverted;
};

// How many rows are drawn without `all`.
unsigned tree_screenful(const struct out *out);

// Draws the first nodes in @order, and cuts it to those.
void tree_draw(const struct query *query, struct paths *paths, GArray *order, struct out *out,
	       struct tree_style style);
