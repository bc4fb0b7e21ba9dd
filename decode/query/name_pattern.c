#include "query/name_pattern.h"

#include "base/escape.h"
#include "base/suggest.h"
#include "query/name_text.h"
#include "read/shorten.h"
#include "read/spelling.h"

#define NAMES_LISTED 3
#define LISTED_COLUMNS 100

// @glob must outlive the pattern, which stands for nothing until it has been tried.
static void name_pattern_init(struct name_pattern *pattern, const char *glob,
			      enum site_kind last_kind)
{
	GArray *outline = outline_create(glob, false);

	// An inline namespace that is given must be the function's.
	outline_piece(outline, 0)->needs_quiet = true;
	*pattern = (struct name_pattern){ glob,
					  AS_NOTHING,
					  last_kind,
					  outline,
					  outline_text(outline, 0, OUTLINE_BARE),
					  name_text_has_listed_star(glob) };
}

static void name_pattern_deinit(struct name_pattern *pattern)
{
	g_array_unref(pattern->outline);
	g_free(pattern->head);
}

static bool matches_text(const struct name_pattern *pattern, const char *glob, const char *text)
{
	if (pattern->reading == AS_TIDIED)
		return glob_matches(glob, text);
	// What a star at the start could match from a later component, it matches from the first.
	while (text && *glob != '*' && (text = outline_next_component(text)))
		if (glob_matches(glob, text))
			return true;
	return false;
}

// The lists of the whole name, by their bracket and the number of components after them.
static GHashTable *lists_of(const GArray *outline)
{
	GHashTable *lists = text_table_create(g_free);
	g_autofree uint32_t *before = g_new0(uint32_t, outline->len);
	uint32_t colons = 0;

	EACH_PIECE (at, outline, 0) {
		const struct piece *piece = outline_piece(outline, at);

		before[at] = colons;
		for (uint32_t i = 0; piece->kind == PIECE_TEXT && i < piece->size; i++)
			colons += piece->text[i] == ':';
	}
	EACH_PIECE (at, outline, 0) {
		const struct piece *piece = outline_piece(outline, at);

		if (piece->kind == PIECE_LIST)
			g_hash_table_insert(
				lists, g_strdup_printf("%c%u", *piece->text, colons - before[at]),
				outline_text(outline, at, OUTLINE_ALL));
	}
	return lists;
}

static bool lists_agree(const struct name_pattern *pattern, const struct name *name)
{
	g_autoptr(GHashTable) wanted = lists_of(pattern->outline);
	g_autofree char *signature = NULL;
	g_autoptr(GArray) outline =
		g_hash_table_size(wanted) ? name_outline(name, &signature) : NULL;
	g_autoptr(GHashTable) actual = outline ? lists_of(outline) : text_table_create(NULL);
	GHashTableIter iterator;
	char *place, *list;

	g_hash_table_iter_init(&iterator, wanted);
	while (g_hash_table_iter_next(&iterator, (void **)&place, (void **)&list)) {
		g_autoptr(GString) glob = g_string_new(list);

		// In a list, a star is a pointer.
		g_string_replace(glob, "\\*", "*", 0);
		g_string_replace(glob, "*", "\\*", 0);
		g_string_replace(glob, "[", "\\[", 0);
		g_string_replace(glob, "<\\*>", "<*>", 0);
		g_string_replace(glob, ELLIPSIS, "*", 0);
		if (!glob_matches(glob->str, g_hash_table_lookup(actual, place)))
			return false;
	}
	return true;
}

static bool matches_loosely(const struct name_pattern *pattern, const struct name *name)
{
	const struct spelling *spelling = &name->spelling;

	if (!spelling->plain)
		return false;
	if (matches_text(pattern, pattern->head, spelling->plain) ||
	    matches_text(pattern, pattern->head, name->brief))
		if (lists_agree(pattern, name))
			return true;
	// Spans have no lists, and notes are no part of an outline.
	return (name->kind != SITE_FUNCTION || text_of(name->notes).size ||
		pattern->outline->len <= 2) &&
	       matches_text(pattern, pattern->glob, spelling->roomy);
}

static bool is_spelt(const struct name *name, const char *text)
{
	return !g_strcmp0(text, name->text) || !g_strcmp0(text, name->spelling.roomy) ||
	       !g_strcmp0(text, name->spelling.lean);
}

bool name_pattern_matches(const struct name_pattern *pattern, const struct name *name)
{
	if (name->kind > pattern->last_kind)
		return false;
	switch (pattern->reading) {
	case AS_EXACT:
		return pattern->has_listed_star && is_spelt(name, pattern->glob);
	case AS_WRITTEN:
		return name_matches(name, pattern->glob);
	case AS_SHOWN:
		return is_spelt(name, pattern->glob);
	case AS_SHORTENED:
		return name_is_shown_as(name, pattern->glob);
	case AS_NOTHING:
		return false;
	default:
		return matches_loosely(pattern, name);
	}
}

// Takes an earlier reading, if that matches any of @names.
static void name_pattern_try(struct name_pattern *pattern, const GPtrArray *names)
{
	enum reading_of_name known = pattern->reading;

	for (pattern->reading = AS_EXACT; pattern->reading < known; pattern->reading++)
		EACH_POINTER (const struct name, name, names)
			if (name_pattern_matches(pattern, name))
				return;
}

static GPtrArray *names_matching(const GPtrArray *names, const struct name_pattern *pattern)
{
	GPtrArray *matching = g_ptr_array_new();

	EACH_POINTER (struct name, name, names)
		if (name_pattern_matches(pattern, name))
			g_ptr_array_add(matching, name);
	return matching;
}

GPtrArray *names_meant(const GPtrArray *names, const char *glob)
{
	struct name_pattern pattern;

	name_pattern_init(&pattern, glob, SITE_FUNCTION);
	name_pattern_try(&pattern, names);

	GPtrArray *meant = names_matching(names, &pattern);

	name_pattern_deinit(&pattern);
	return meant;
}

static const struct name_pattern *try_glob(const struct query *query, const char *glob,
					   enum site_kind last_kind)
{
	struct name_pattern *pattern = pool_new(query->pool, struct name_pattern, 1);

	name_pattern_init(pattern, pool_keep(query->pool, g_strdup(glob), g_free), last_kind);
	pool_keep(query->pool, pattern, name_pattern_deinit);
	name_pattern_try(pattern, query->run->names);
	if (query->other)
		name_pattern_try(pattern, query->other->names);
	// In a followed run, a function with just that name may be yet to come.
	if (query->run->followed && pattern->reading == AS_ENDING && !strstr(glob, "::"))
		pattern->reading = AS_NOTHING;
	return pattern;
}

const struct name_pattern *query_pattern(const struct query *query, const char *glob,
					 enum site_kind last_kind)
{
	const struct name_pattern *typed = try_glob(query, glob, last_kind);
	g_autofree char *respelt = name_text_respell(glob);

	if (typed->reading == AS_EXACT || !strcmp(respelt, glob))
		return typed;

	const struct name_pattern *other = try_glob(query, respelt, last_kind);

	return other->reading == AS_EXACT ||
			       (typed->reading == AS_NOTHING && other->reading != AS_NOTHING)
		       ? other
		       : typed;
}

static void append_listed(GString *to, const char *text, size_t place, size_t count,
			  const char *conjunction)
{
	g_string_append_printf(to, "%s'%s'",
			       !place              ? ""
			       : place + 1 < count ? ", "
						   : conjunction,
			       text);
}

char *names_list(const GPtrArray *names)
{
	GString *list = g_string_new(NULL);

	for (unsigned i = 0; i < MIN(names->len, NAMES_LISTED); i++)
		append_listed(list, ((struct name *)names->pdata[i])->shown, i, names->len,
			      " and ");
	if (names->len > NAMES_LISTED)
		g_string_append_printf(list, " and %s more",
				       human_count(names->len - NAMES_LISTED).text);
	return g_string_free(list, false);
}

static void hint_at_stars(const struct query *query, const char *flag,
			  const struct name_pattern *pattern)
{
	g_autoptr(GPtrArray) taken = names_matching(query->run->names, pattern);
	bool is_name = false;

	EACH_POINTER (const struct name, name, taken)
		is_name |= is_spelt(name, pattern->glob);

	g_autofree char *escaped = name_text_escape_stars(pattern->glob, is_name);

	if (!strcmp(escaped, pattern->glob))
		return;

	g_autoptr(GPtrArray) meant =
		names_matching(taken, try_glob(query, escaped, pattern->last_kind));
	g_autofree char *list = names_list(taken);

	if (meant->len == taken->len || (!meant->len && !pattern->has_listed_star))
		return;
	sentences_add(query->hints, "%s '%s' is a glob, and stands for %s", flag, pattern->glob,
		      list);
	sentences_add(query->hints, "for the star itself, write '%s'", escaped);
}

void query_hint_at_choice(const struct query *query, const char *flag,
			  const struct name_pattern *pattern)
{
	if (pattern->reading != AS_EXACT && strchr(pattern->glob, '*'))
		hint_at_stars(query, flag, pattern);
	// A glob is meant to match many.
	if (pattern->reading <= AS_SHOWN || strpbrk(pattern->head, "*?"))
		return;

	g_autoptr(GPtrArray) taken = names_matching(query->run->names, pattern);
	g_autofree char *list = names_list(taken);

	if (taken->len > 1)
		sentences_add(query->hints, "%s '%s' stands for %s", flag, pattern->glob, list);
}

// From the likeliest. A slip adds its distance.
enum {
	WRONG_CASE,
	LAST_LETTER,
	SLIP,
	PART = 100,
	SAME_OWN_NAME,
	SLIP_IN_OWN_NAME,
	FAR
};

// @typed and @name are in lower case.
static size_t distance_to(const char *typed, const char *name)
{
	struct suggestion nearest = { .typed = typed };
	struct suggestion own = { .typed = outline_own_name(typed).data };

	suggestion_offer(&nearest, name);
	for (const char *ending = name; (ending = outline_next_component(ending));)
		suggestion_offer(&nearest, ending);
	if (nearest.best && !nearest.distance)
		return WRONG_CASE;
	if (nearest.best && !g_str_has_prefix(nearest.best, typed))
		return SLIP + nearest.distance;
	if (nearest.best && nearest.distance == 1)
		return LAST_LETTER;
	if (nearest.best || (strlen(typed) > 2 && strstr(name, typed)))
		return PART;
	if (own.typed == typed || !outline_next_component(name))
		return FAR;
	suggestion_offer(&own, outline_own_name(name).data);
	return !own.best || own.distance > 1 ? FAR : SAME_OWN_NAME + own.distance;
}

struct candidate {
	const char *text;
	size_t distance;
};

static bool is_nearer(struct candidate a, struct candidate b)
{
	return !b.text || (a.distance == b.distance ? strlen(a.text) < strlen(b.text)
						    : a.distance < b.distance);
}

static void offer(struct candidate best[NAMES_LISTED], struct candidate candidate)
{
	for (size_t i = 0; i < NAMES_LISTED; i++)
		if (!g_strcmp0(best[i].text, candidate.text))
			return;
	for (size_t i = 0; i < NAMES_LISTED && candidate.text; i++) {
		struct candidate displaced = best[i];

		if (is_nearer(candidate, displaced)) {
			best[i] = candidate;
			candidate = displaced;
		}
	}
}

char *names_suggest(const GPtrArray *names, const char *typed, enum site_kind last_kind,
		    bool for_recorder)
{
	g_autoptr(GArray) outline = outline_create(typed, false);
	g_autofree char *head = outline_text(outline, 0, OUTLINE_BARE);
	g_autofree char *wanted = g_ascii_strdown(g_strstrip(g_strdelimit(head, "*", ' ')), -1);
	struct candidate best[NAMES_LISTED] = { 0 };
	size_t count = 0;

	EACH_POINTER (const struct name, name, names) {
		const char *plain = name->spelling.plain ?: name->text;
		const char *text = for_recorder ? name->brief ?: name->text : plain;

		if (name->kind > last_kind)
			continue;
		g_autofree char *lower = g_ascii_strdown(plain, -1);
		size_t distance = distance_to(wanted, lower);

		// If only the lists are wrong, it is they that need showing.
		if (!for_recorder &&
		    (strlen(text) > LISTED_COLUMNS || (!distance && outline->len > 2)))
			text = name->shown;
		if (distance < FAR && strcmp(text, typed) != 0)
			offer(best, (struct candidate){ text, distance });
	}
	g_autofree char *members = g_strconcat(typed, "::*", NULL);
	g_autoptr(GPtrArray) inside = for_recorder ? NULL : names_meant(names, members);

	if (inside && inside->len)
		return g_strdup_printf("did you mean '%s'?", members);
	// Beside a slip, a worse guess would only distract.
	while (count < NAMES_LISTED && best[count].text &&
	       (best[0].distance >= PART || best[count].distance == best[0].distance))
		count++;
	if (!count)
		return NULL;

	GString *question = g_string_new("did you mean ");

	for (size_t i = 0; i < count; i++)
		append_listed(question, best[i].text, i, count, " or ");
	return g_string_free(g_string_append_c(question, '?'), false);
}
