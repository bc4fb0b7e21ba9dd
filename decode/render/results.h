// The parts of results that several commands show in the same way.
#pragma once

#include "model/instances.h"
#include "model/paths.h"
#include "render/json.h"

// Prints query_notices() to standard error.
void notices_print(const struct query *query);

// Writes "thread", "id" and the span's ID as "full_id". The last two are null if @id is 0.
void json_span_id(struct json *json, const struct thread *thread, uint64_t id);

// Prints query_extent() on a line after @prefix, unless the query sees all traffic.
void put_extent(struct out *out, const struct query *query, const char *prefix);

// Writes "all_traffic", "extent", "window", "sample", "flight" and "trigger".
void json_extent(struct json *json, const struct query *query);

// As json_close_list(), with json_extent() after the list: its replay may have found damage.
void json_close_with_extent(struct json *json, const struct query *query);

// Prints one caveat a line, indented.
void put_caveats(struct out *out, const GPtrArray *caveats);
void json_caveats(struct json *json, const GPtrArray *caveats);

// Writes a list of the names on the call path to @node, outermost first.
void json_path(struct json *json, const char *key, const struct paths *paths, uint32_t node);

// Says how many of @rows a table has left out, if it shows only the first @shown.
void put_rows_left_out(struct out *out, size_t rows, size_t shown);

// "2024-05-01T09:30:12.345678Z", or NULL in a logical run. The caller frees it.
char *instance_date(const struct instance *instance);

// "key=value key=value". Escaped. The caller frees it.
char *instance_values(const struct instance *instance);

// The same, then the shares of its time and its flags. Escaped. The caller frees it.
char *instance_details(const struct instance *instance);

void json_instance(struct json *json, const char *key, const struct instance *instance);

// "12.1 ns an event, 1.9 without a time"
struct human human_probe_cost(struct probe_cost cost);

// Says so, if the selection has `less_probes`.
void put_probes_taken_off(struct out *out, const struct query *query);
