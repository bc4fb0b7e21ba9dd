#include "render/results.h"

#include <unistd.h>

#include "common/base/now.h"
#include "query/extent.h"
#include "query/notices.h"
#include "query/span_id.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/split.h"

// The terminal that the notices go to has shown a result with its extent.
static bool extent_is_shown;

void notices_print(const struct query *query)
{
	g_autoptr(GArray) notices = query_notices(query);

	EACH_ELEMENT (const struct notice, notice, notices)
		if (!notice->is_extent || !extent_is_shown)
			say("%s%s", notice->is_warning ? "warning: " : "", notice->text);
}

void json_span_id(struct json *json, const struct thread *thread, uint64_t id)
{
	json_string(json, "thread", thread->label);
	json_optional(json, "id", id, id);
	json_string(json, "full_id", id ? span_id_text(thread, id).text : NULL);
}

void put_extent(struct out *out, const struct query *query, const char *prefix)
{
	g_autofree char *extent = query_extent(query);

	if (!extent)
		return;
	extent_is_shown |= out->fd == STDOUT_FILENO && isatty(out->fd) && isatty(STDERR_FILENO);
	out_style(out, STYLE_YELLOW);
	out_string(out, prefix);
	out_safe(out, "Not all traffic: %s.", extent);
	out_style(out, STYLE_PLAIN);
	out_char(out, '\n');
}

void json_extent(struct json *json, const struct query *query)
{
	g_autofree char *extent = query_extent(query);
	const struct trace *triggered = NULL;
	const struct run *run = query->run;
	uint64_t rate = run_sample_rate(run);
	bool flight = false;

	for (unsigned i = run->traces->len; i--;) {
		const struct trace *trace = run->traces->pdata[i];

		flight |= trace->info.keep > 0;
		if (trace->ending.trigger_span)
			triggered = trace;
	}
	json_bool(json, "all_traffic", !extent);
	json_string(json, "extent", extent);
	json_bool(json, "window", selection_has_window(&query->selection));
	json_optional(json, "sample", rate, rate);
	json_bool(json, "flight", flight);
	json_string(json, "trigger", triggered ? trace_trigger_id(triggered).text : NULL);
}

void json_close_with_extent(struct json *json, const struct query *query)
{
	json_close(json, ']');
	json_extent(json, query);
	json_close(json, '}');
}

void put_caveats(struct out *out, const GPtrArray *caveats)
{
	EACH_POINTER (const char, caveat, caveats)
		out_safe(out, "  %s\n", caveat);
}

void json_caveats(struct json *json, const GPtrArray *caveats)
{
	json_strings(json, "doubts", caveats->pdata, caveats->len);
}

void json_path(struct json *json, const char *key, const struct paths *paths, uint32_t node)
{
	g_autofree const char **names = path_names(paths, node);

	json_strings(json, key, names, paths->nodes[node].depth);
}

char *instance_date(const struct instance *instance)
{
	if (instance->thread->trace->run->logical)
		return NULL;

	uint64_t real = instance->real_start;
	g_autoptr(GDateTime) date = g_date_time_new_from_unix_utc((int64_t)(real / NS_PER_SECOND));
	g_autofree char *seconds = g_date_time_format(date, "%Y-%m-%dT%H:%M:%S");

	return g_strdup_printf("%s.%06uZ", seconds, (unsigned)(real % NS_PER_SECOND / 1000));
}

static GString *begin_details(const struct instance *instance)
{
	GString *details = g_string_new(NULL);

	EACH_ELEMENT (const struct field, named, instance->values) {
		escape_append(details, text_of(named->key), ESCAPE_WORD);
		g_string_append_c(details, '=');
		value_escape(details, named->value, ESCAPE_WORD);
		g_string_append_c(details, ' ');
	}
	return details;
}

char *instance_values(const struct instance *instance)
{
	return g_strchomp(g_string_free(begin_details(instance), false));
}

char *instance_details(const struct instance *instance)
{
	GString *details = begin_details(instance);
	size_t size = details->len;

	split_append(details, instance->thread->trace->run, instance->frame.times);
	if (details->len > size)
		g_string_append_c(details, ' ');
	if (instance->frame.times.suspended)
		g_string_append_printf(details, "(%s suspended) ",
				       human_time(instance->frame.times.suspended, false).text);
	if (frame_shown_flags(&instance->frame))
		g_string_append_printf(
			details, "(%s)",
			frame_flags_join(frame_shown_flags(&instance->frame), ") (").text);
	return g_strchomp(g_string_free(details, false));
}

void json_instance(struct json *json, const char *key, const struct instance *instance)
{
	g_autofree char *date = instance_date(instance);

	json_open(json, key, '{');
	json_string(json, "name", instance->frame.site->name->text);
	json_span_id(json, instance->thread, instance->frame.id);
	json_string(json, "thread_name", instance->thread->name);
	json_time(json, "start", instance->frame.start, true);
	json_string(json, "started", date);
	json_time(json, "total", instance_duration(instance), true);
	json_time(json, "suspended", instance->frame.times.suspended, true);
	json_split(json, instance->thread->trace->run, instance->frame.times);
	json_frame_flags(json, frame_shown_flags(&instance->frame));
	json_fields(json, "values", (void *)instance->values->data, instance->values->len);
	json_close(json, '}');
}

void put_rows_left_out(struct out *out, size_t rows, size_t shown)
{
	if (rows > shown)
		out_styled(out, STYLE_DIM, "and %s more, which --json lists\n",
			   human_count(rows - shown).text);
}

struct human human_probe_cost(struct probe_cost cost)
{
	struct human stamped = human_printf("%.1f ns an event", (double)cost.stamped_ps / 1000);

	return cost.bare_ps == cost.stamped_ps
		       ? stamped
		       : human_printf("%s, %.1f without a time", stamped.text,
				      (double)cost.bare_ps / 1000);
}

void put_probes_taken_off(struct out *out, const struct query *query)
{
	if (query->selection.less_probes)
		out_styled(out, STYLE_DIM, "Times are less the probes, at %s.\n",
			   human_probe_cost(run_probe_cost(query->run)).text);
}
