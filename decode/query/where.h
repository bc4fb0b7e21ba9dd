// --where and --span: the spans that become the roots of a selection.
#pragma once

#include "query/query.h"

#define WHERE_FORM "KEY=VALUE"

// Selects the spans that have these IDs.
bool select_by_ids(struct query *query, const GPtrArray *ids, GError **error);

// Selects the spans for which all of the conditions in @texts hold. If spans are selected already,
// it looks only in those.
bool select_by_values(struct query *query, const GPtrArray *texts, GError **error);
