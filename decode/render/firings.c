#include "render/firings.h"

#include "query/span_id.h"

char *firing_text(const struct trace *trace, const struct firing *firing)
{
	return g_strdup_printf("%s: span %s (%s) %s %s", firing->trigger,
			       firing_id(trace, firing).text, firing->site->name->shown,
			       firing->open ? "had been open for" : "took",
			       human_time(firing->ns, false).text);
}

void json_firings(struct json *json, const struct trace *trace)
{
	json_open(json, "fired", '[');
	EACH_ELEMENT (const struct firing, firing, trace->firings) {
		json_open(json, NULL, '{');
		json_string(json, "trigger", firing->trigger);
		json_string(json, "full_id", firing_id(trace, firing).text);
		json_string(json, "name", firing->site->name->text);
		json_bool(json, "open", firing->open);
		json_time(json, "total", firing->ns, true);
		json_close(json, '}');
	}
	json_close(json, ']');
}
