#include "query/where.h"

#include <math.h>

#include "base/order.h"
#include "base/suggest.h"
#include "query/span_id.h"
#include "replay/marks.h"

#define CONDITIONS_MAX 64 // a bit for each in frame->user
#define KEYS_SHOWN 20
#define VALUES_SHOWN 5
#define VALUE_COLUMNS 40

// The outcomes of a comparison. A condition accepts some of them.
enum {
	LESS = 1,
	EQUAL = 2,
	MORE = 4,
	UNLIKE = 8, // a text that does not match, or not a number
};

struct condition {
	const char *text; // as typed
	char *key;
	const char *value;
	char *unquoted; // what is between the value's double quotes, or NULL if it has none
	unsigned accepts;
	bool is_number;
	long double number;
	GPtrArray *examples; // values of the key as dump prints them, one more than is shown
};

static const struct {
	const char *sign;
	unsigned accepts;
} comparisons[] = {
	{ "!=", LESS | MORE | UNLIKE },
	{ "<=", LESS | EQUAL },
	{ ">=", MORE | EQUAL },
	{ "==", EQUAL },
	{ "=", EQUAL },
	{ "<", LESS },
	{ ">", MORE },
};

// A key of --args may be a path, such as key->ptr.
static bool is_in_arrow(const char *text, const char *at)
{
	return at > text && at[-1] == '-' && *at == '>' && (g_ascii_isalpha(at[1]) || at[1] == '_');
}

static bool condition_parse(struct condition *condition, const char *text, GError **error)
{
	char *end;

	*condition = (struct condition){ .text = text, .examples = sentences_create() };
	for (const char *at = text; *at && !condition->key; at++)
		for (size_t i = 0; i < ARRAY_SIZE(comparisons) && !condition->key; i++) {
			if (!g_str_has_prefix(at, comparisons[i].sign) || is_in_arrow(text, at))
				continue;
			condition->key = g_strstrip(g_strndup(text, (size_t)(at - text)));
			condition->value = at + strlen(comparisons[i].sign);
			condition->accepts = comparisons[i].accepts;
			if (at > text && at[-1] == ' ')
				condition->value += strspn(condition->value, " ");
		}
	if (!condition->key || !*condition->key)
		return set_error(error,
				 "--where '%s': expected " WHERE_FORM
				 ", or one of != < <= > >= in place of "
				 "the =; quote those, or the shell takes them for itself",
				 text);
	condition->number = strtold(condition->value, &end);
	condition->is_number = end != condition->value && !*end && !isnan(condition->number);
	if (!condition->is_number && condition->accepts != EQUAL && !(condition->accepts & UNLIKE))
		return set_error(error, "--where '%s': expected a number to compare with, not '%s'",
				 text, condition->value);

	size_t size = strlen(condition->value);

	if (size >= 2 && condition->value[0] == '"' && condition->value[size - 1] == '"')
		condition->unquoted = g_strndup(condition->value + 1, size - 2);
	return true;
}

static bool text_matches(const struct condition *condition, const GString *text)
{
	if (glob_matches(condition->value, text->str))
		return true;
	if (!condition->unquoted)
		return false;

	g_autoptr(GString) word = g_string_new(NULL);

	escape_append(word, string_text(text), ESCAPE_WORD);
	return !strcmp(condition->value, word->str) || glob_matches(condition->unquoted, text->str);
}

static unsigned compare(const struct condition *condition, struct value value, GString *text)
{
	long double number, limit = condition->number;

	if (condition->is_number && value_number(value, &number)) {
		// 0.1 must equal the double that the program wrote as 0.1.
		if (value.type == VALUE_DOUBLE)
			limit = (double)limit;
		return number < limit   ? LESS
		       : number > limit ? MORE
		       : isnan(number)  ? UNLIKE
					: EQUAL;
	}
	g_string_truncate(text, 0);
	value_append(text, value);
	return text_matches(condition, text) ? EQUAL : UNLIKE;
}

static void keep_example(GPtrArray *examples, struct value value, GString *word)
{
	if (examples->len > VALUES_SHOWN)
		return;
	value_escape(g_string_truncate(word, 0), value, ESCAPE_WORD);
	text_shorten(word, VALUE_COLUMNS);
	sentences_add(examples, "%s", word->str);
}

// @met has a bit for each condition that some span has met, and that so needs no examples.
static void test_mark(GArray *conditions, uint64_t met, const struct event *event, GHashTable *keys,
		      GString *scratch)
{
	g_auto(fields_t) fields = { 0 };
	const struct field *field = mark_span_value(&fields, event);
	struct frame *span = event->mark.span;

	if (!field || event->mark.kind == MARK_COLOR)
		return;
	g_hash_table_add(keys, (char *)field->key);
	for (unsigned i = 0; i < conditions->len; i++) {
		struct condition *condition = &g_array_index(conditions, struct condition, i);

		if (strcmp(condition->key, field->key) != 0)
			continue;
		if (!(met >> i & 1))
			keep_example(condition->examples, field->value, scratch);
		span->user &= ~(1ull << i);
		if (compare(condition, field->value, scratch) & condition->accepts)
			span->user |= 1ull << i;
	}
}

static void add_id(const struct query *query, GArray **spans, const struct thread *thread,
		   uint64_t id)
{
	if (!spans[thread->index])
		spans[thread->index] = pool_array(query->pool, uint64_t);
	g_array_append_val(spans[thread->index], id);
}

static void sort_ids(const struct run *run, GArray **spans)
{
	for (unsigned i = 0; i < run->threads->len; i++)
		if (spans[i])
			g_array_sort(spans[i], compare_u64_at);
}

static void append_keys(GString *text, GList *keys)
{
	g_string_append(text, keys ? "The keys are " : "None has any; span_attr() sets them");
	for (unsigned i = 0; keys && i < KEYS_SHOWN; i++, keys = keys->next)
		g_string_append_printf(text, "%s'%s'", i ? ", " : "", (const char *)keys->data);
	if (keys)
		g_string_append_printf(text, " and %u more", g_list_length(keys));
}

// @which is "" or "selected ".
static void hint_at_key(const struct query *query, const struct condition *condition,
			const char *which, GHashTable *seen)
{
	g_autoptr(GList) keys =
		g_list_sort_with_data(g_hash_table_get_keys(seen), compare_strings, NULL);
	struct suggestion nearest = { .typed = condition->key };
	g_autoptr(GString) hint = g_string_new(". ");

	for (const GList *key = keys; key; key = key->next)
		suggestion_offer(&nearest, key->data);
	if (nearest.best)
		g_string_printf(hint, "; did you mean '%s'? ", nearest.best);
	append_keys(hint, keys);
	query_hint(query, "--where '%s': no %sspan has a value for '%s'%s", condition->text, which,
		   condition->key, hint->str);
}

static void hint_at_value(const struct query *query, const struct condition *condition,
			  const char *which)
{
	const GPtrArray *examples = condition->examples;
	const char *value = condition->value;
	g_autoptr(GString) hint = g_string_new(". ");

	if (condition->accepts == EQUAL && (*value == '<' || *value == '>' || *value == '!'))
		g_string_printf(hint, "; did you mean '%s%c=%s'? ", condition->key, *value,
				value + 1);
	g_string_append_printf(hint, "'%s' was set to ", condition->key);
	for (unsigned i = 0; i < MIN(examples->len, VALUES_SHOWN); i++)
		g_string_append_printf(hint, "%s%s", i ? ", " : "", (char *)examples->pdata[i]);
	query_hint(query, "--where '%s': no %sspan's last value matches%s%s", condition->text,
		   which, hint->str, examples->len > VALUES_SHOWN ? " and more" : "");
}

static void hint_at_unmet(const struct query *query, const GArray *conditions, uint64_t met,
			  GHashTable *keys)
{
	const char *which = query->selection.threads || query->selection.spans ? "selected " : "";

	for (unsigned i = 0; i < conditions->len; i++) {
		const struct condition *condition = &g_array_index(conditions, struct condition, i);

		if (!g_hash_table_contains(keys, condition->key))
			hint_at_key(query, condition, which, keys);
		else if (!(met >> i & 1))
			hint_at_value(query, condition, which);
	}
}

// A span's values count wherever they were set, so this reads past the edges of any window.
static GArray **find_spans(struct query *query, GArray *conditions)
{
	const struct selection whole = { .threads = query->selection.threads,
					 .spans = query->selection.spans };
	struct replay *replay = replay_create(&query->walker, query->run, &whole, REPLAY_BY_THREAD);
	GArray **spans = pool_new(query->pool, GArray *, query->run->threads->len + 1);
	uint64_t all = UINT64_MAX >> (CONDITIONS_MAX - conditions->len), met = 0;
	bool found = false;
	g_autoptr(GString) scratch = g_string_new(NULL);
	g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);

	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind == EVENT_MARK && event->mark.span)
			test_mark(conditions, met, event, keys, scratch);
		if (event->kind != EVENT_EXIT)
			continue;
		met |= event_frame(event)->user;
		if (event_frame(event)->user == all) {
			add_id(query, spans, event->thread, event_frame(event)->id);
			found = true;
		}
	}
	replay_destroy(replay);
	query->walker.anomalies = (struct anomalies){ 0 };
	sort_ids(query->run, spans);
	hint_at_unmet(query, conditions, met, keys);
	if (met == all && !found)
		query_hint(query,
			   "--where: each condition holds for some span, but for none do they all");
	return spans;
}

static void condition_deinit(void *data)
{
	struct condition *condition = data;

	g_free(condition->key);
	g_free(condition->unquoted);
	g_ptr_array_unref(condition->examples);
}

bool select_by_ids(struct query *query, const GPtrArray *ids, GError **error)
{
	GArray **spans = pool_new(query->pool, GArray *, query->run->threads->len + 1);
	struct found_span span;

	query->selection.spans = spans;
	EACH_POINTER (const char, id, ids) {
		if (!span_id_resolve(query, "--span", id, &span, error))
			return false;
		add_id(query, spans, span.thread, span.id);
	}
	sort_ids(query->run, spans);
	return true;
}

bool select_by_values(struct query *query, const GPtrArray *texts, GError **error)
{
	g_autoptr(GArray) conditions = g_array_new(false, false, sizeof(struct condition));

	if (texts->len > CONDITIONS_MAX)
		return set_error(error, "--where can be given at most %d times", CONDITIONS_MAX);
	g_array_set_clear_func(conditions, condition_deinit);
	for (unsigned i = 0; i < texts->len; i++) {
		g_array_set_size(conditions, i + 1);
		if (!condition_parse(&g_array_index(conditions, struct condition, i),
				     texts->pdata[i], error))
			return false;
	}
	if (conditions->len)
		query->selection.spans = find_spans(query, conditions);
	return true;
}
