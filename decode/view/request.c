#include "view/request.h"

#include "read/shorten.h"

#include <inttypes.h>

const char *request_text(struct request *request, const char *key)
{
	const char *text = g_hash_table_lookup(request->arguments, key);

	g_hash_table_remove(request->arguments, key);
	if (text && !g_utf8_validate(text, -1, NULL)) {
		request_refuse(request, "%s: expected UTF-8", key);
		return NULL;
	}
	return text;
}

uint64_t request_number(struct request *request, const char *key, uint64_t fallback)
{
	const char *text = request_text(request, key);
	uint64_t number = 0;

	if (!text && fallback != REQUIRED)
		return fallback;
	if (!text || !g_ascii_string_to_unsigned(text, 10, 0, NUMBER_MAX, &number, NULL))
		request_refuse(request, "%s: expected a whole number", key);
	return number;
}

struct human thread_key(const struct thread *thread)
{
	return human_printf("%u.%" PRIu64, thread->trace->index, thread->number);
}

const struct thread *request_find_thread(struct request *request, const char *key)
{
	const GPtrArray *traces = request->source->run->traces;
	g_auto(GStrv) parts = g_strsplit(key ? key : "", ".", -1);
	const struct thread *thread = NULL;
	uint64_t place, number;

	if (g_strv_length(parts) == 2 &&
	    g_ascii_string_to_unsigned(parts[0], 10, 0, traces->len - 1, &place, NULL) &&
	    g_ascii_string_to_unsigned(parts[1], 10, 0, UINT64_MAX, &number, NULL))
		thread = trace_find_thread(traces->pdata[place], number);
	if (!thread)
		request_refuse(request, "there is no such thread");
	return thread;
}

const struct thread *request_thread(struct request *request, const char *key)
{
	return request_find_thread(request, request_text(request, key));
}

bool request_is_sound(struct request *request)
{
	if (g_hash_table_size(request->arguments))
		request_refuse(request, "an argument is unknown");
	return !request->error;
}

struct matcher {
	char **parts; // in lower case, to be found in this order
	GString *raw, *shown;
	struct fields fields;
};

static void matcher_destroy(struct matcher *matcher)
{
	g_strfreev(matcher->parts);
	g_string_free(matcher->raw, true);
	g_string_free(matcher->shown, true);
	fields_deinit(&matcher->fields);
	g_free(matcher);
}

// A name from a terminal may lack its middle, and then end with a tag. The page does the same.
static char **parts_of(const char *text)
{
	g_autofree char *lower = g_utf8_strdown(text, -1);

	if (strstr(lower, ELLIPSIS))
		lower[name_size_untagged(lower)] = '\0';
	return g_strsplit(lower, ELLIPSIS, -1);
}

static bool has_parts(const char *text, char *const *parts)
{
	for (; *parts && (text = strstr(text, *parts)); parts++)
		text += strlen(*parts);
	return !*parts;
}

static bool matches(struct matcher *matcher, struct text text)
{
	page_shown(g_string_truncate(matcher->shown, 0), text);
	if (g_str_is_ascii(matcher->shown->str))
		return has_parts(g_string_ascii_down(matcher->shown)->str, matcher->parts);

	g_autofree char *lower = g_utf8_strdown(matcher->shown->str, -1);

	return has_parts(lower, matcher->parts);
}

static bool matches_value(void *data, const struct event *event)
{
	struct matcher *matcher = data;
	const struct field *field = mark_span_value(&matcher->fields, event);

	if (!field || event->mark.kind == MARK_COLOR)
		return false;
	value_append(g_string_append_c(g_string_assign(matcher->raw, field->key), '='),
		     field->value);
	return matches(matcher, string_text(matcher->raw));
}

struct pattern request_pattern(struct request *request, const char *text)
{
	const GPtrArray *names = request->source->run->names;
	struct pool *pool = request->query->pool;
	struct matcher *matcher = pool_keep(pool, g_new(struct matcher, 1), matcher_destroy);
	bool *matched = pool_new(pool, bool, names->len + 1);

	*matcher = (struct matcher){ parts_of(text), g_string_new(NULL), g_string_new(NULL) };
	EACH_POINTER (const struct name, name, names)
		matched[name->index] = matches(matcher, text_of(page_name(name)));
	return (struct pattern){ matched, matches_value, matcher };
}
