// --where and --span: the spans that become the roots of a selection.
#pragma once

#include "query/query.h"

#define WHERE_FORM "KEY=VALUE"

// Sets query->selection.spans to those of @ids for which all of @conditions hold. Either may be
// NULL. Ends the program at a bad one, naming the cause.
void where_select(struct query *query, const GPtrArray *conditions, const GPtrArray *ids);

// Frees what that has set.
void where_clear(struct query *query);
