#include "read/shorten.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/hash.h"
#include "base/order.h"
#include "read/name_groups.h"
#include "symbols/outline.h"

#define FUNCTION_COLUMNS 100
#define SPAN_COLUMNS 200  // its author chose every word of it
#define FIGURE_COLUMNS 24 // that most rows on a terminal have before the name
#define ORDINARY_COLUMNS 40
#define SQUEEZED_COLUMNS 26
#define CALLER_COLUMNS 36
#define COLUMNS_MIN 16
#define SNAP_BYTES 14 // that may go so that a cut falls between words

#define TAG_SIGN " #"
#define TAG_DIGITS_MIN 3
#define TAG_DIGITS_MAX 16

#define NEVER UINT32_MAX

enum side {
	BEFORE,
	AFTER
};
enum end {
	HEAD,
	TAIL
};

static struct text side_of(const struct name *name, enum side side)
{
	const struct spelling *spelling = &name->spelling;

	return side == BEFORE ? (struct text){ spelling->lean, spelling->own_start }
			      : text_of(spelling->lean + spelling->own_start + spelling->own_size);
}

static struct text own_name(const struct name *name)
{
	return (struct text){ name->spelling.lean + name->spelling.own_start,
			      name->spelling.own_size };
}

static struct human tag_of(const struct name *name)
{
	struct text notes = text_of(name->notes);

	return human_printf("%016" PRIx64, hash_more(hash_more(1, name->key, strlen(name->key)),
						     notes.data, notes.size));
}

struct rival {
	struct text text;
	struct name *name;
	uint32_t *telling;
};

static uint8_t byte_from(struct text text, enum end end, size_t at)
{
	return (uint8_t)text.data[end == HEAD ? at : text.size - 1 - at];
}

static size_t common_size(struct text a, struct text b, enum end end)
{
	size_t size = 0;

	while (size < a.size && size < b.size && byte_from(a, end, size) == byte_from(b, end, size))
		size++;
	return size;
}

static int by_text(const void *a, const void *b, void *from)
{
	struct text left = ((const struct rival *)a)->text, right = ((const struct rival *)b)->text;
	enum end end = *(enum end *)from;
	size_t at = common_size(left, right, end);

	return at == left.size || at == right.size
		       ? compare_u64(left.size, right.size)
		       : compare_u64(byte_from(left, end, at), byte_from(right, end, at));
}

// Two runs that are compared each have a name for the same function.
static bool is_same(const struct name *a, const struct name *b)
{
	return !strcmp(a->key, b->key) && !strcmp(a->spelling.lean, b->spelling.lean);
}

static uint32_t telling_size(const struct rival *a, const struct rival *b, enum end end)
{
	return text_equal(a->text, b->text) ? NEVER
					    : (uint32_t)common_size(a->text, b->text, end) + 1;
}

// Finds how many bytes at this @end tell each text from all the others. In their order, no other
// has more in common with it than a neighbour has.
static void measure(struct rival *rivals, size_t count, enum end end)
{
	qsort_r(rivals, count, sizeof(*rivals), by_text, &end);
	for (size_t first = 0, next; first < count; first = next) {
		for (next = first + 1;
		     next < count && is_same(rivals[first].name, rivals[next].name);)
			next++;

		uint32_t above = first ? telling_size(&rivals[first - 1], &rivals[first], end) : 0;
		uint32_t below =
			next < count ? telling_size(&rivals[first], &rivals[next], end) : 0;

		for (size_t i = first; i < next; i++)
			*rivals[i].telling = MAX(above, below);
	}
}

static void measure_group(const GPtrArray *group)
{
	g_autofree struct rival *rivals = g_new(struct rival, group->len);
	g_autofree char *tags = g_malloc_n(group->len, TAG_DIGITS_MAX);

	for (unsigned way = 0; way < 4; way++) {
		for (unsigned i = 0; i < group->len; i++) {
			struct name *name = group->pdata[i];

			rivals[i] = (struct rival){ side_of(name, way / 2), name,
						    &name->spelling.telling[way / 2][way % 2] };
		}
		measure(rivals, group->len, way % 2);
	}
	for (size_t i = 0; i < group->len; i++) {
		struct name *name = group->pdata[i];
		char *tag = memcpy(tags + i * TAG_DIGITS_MAX, tag_of(name).text, TAG_DIGITS_MAX);

		rivals[i] =
			(struct rival){ { tag, TAG_DIGITS_MAX }, name, &name->spelling.tag_digits };
	}
	measure(rivals, group->len, HEAD);
}

struct cut {
	struct text side;
	size_t kept[2]; // bytes, by enum end. The head is all of a side that is not cut
};

// The quarters of a side's room that go to its tail, in the order in which they are tried.
static const unsigned tail_quarters[] = { 2, 3, 1, 4, 0 };

static bool is_between_words(const char *at)
{
	return !(g_ascii_isalnum(at[-1]) || at[-1] == '_' || (at[-1] == ':' && *at == ':')) ||
	       !(g_ascii_isalnum(*at) || *at == '_' || at[-1] == ':');
}

// Neither part keeps dots where they would join those of the cut.
static size_t head_size(struct text side, size_t columns)
{
	size_t size = 0, snapped = 0;

	for (size_t used = 0; size < side.size;) {
		size_t next = size + glyph_size(side.data + size, &used);

		if (used > columns)
			break;
		size = next;
		snapped = is_between_words(side.data + size) ? size : snapped;
	}
	if (size - snapped <= SNAP_BYTES)
		size = snapped;
	while (size && side.data[size - 1] == '.')
		size--;
	return size;
}

static size_t tail_size(struct text side, size_t columns)
{
	size_t width = text_width(side), at = 0, used = 0;

	while (at < side.size && used + columns < width)
		at += glyph_size(side.data + at, &used);
	for (size_t next = at; next && next < side.size && next - at <= SNAP_BYTES;
	     next += glyph_size(side.data + next, &used)) {
		if (is_between_words(side.data + next)) {
			at = next;
			break;
		}
	}
	while (at < side.size && side.data[at] == '.')
		at++;
	return side.size - at;
}

// What always stays of a side: the colons before the own name, and the brackets after it.
static size_t least_kept(struct text side, enum end end)
{
	int last = side.size ? byte_from(side, end, 0) : 0;

	return last == ':' && end == TAIL ? strlen("::") : last && strchr("<()>", last);
}

static size_t least_columns(struct text side)
{
	return min_u64(text_width(side),
		       least_kept(side, HEAD) + strlen(ELLIPSIS) + least_kept(side, TAIL));
}

// Those of a function's class, with the colons on both sides; or 0 if @side is no scope.
static size_t class_columns(struct text side)
{
	const char *end = side.data + side.size, *last = side.data;

	if (!side.size || end[-1] != ':')
		return 0;
	for (const char *next; (next = outline_next_component(last)) && next < end;)
		last = next;
	return text_width((struct text){ last, (size_t)(end - last) }) + strlen("::");
}

static struct cut cut_side(struct text side, size_t columns, unsigned quarters)
{
	columns = max_u64(columns, least_columns(side));
	if (text_width(side) <= columns)
		return (struct cut){ side, { side.size } };

	size_t room = columns - strlen(ELLIPSIS);
	size_t class = quarters == tail_quarters[0] ? class_columns(side) : 0;
	size_t share = max_u64(room * quarters / 4, class <= room + strlen("::") ? class : 0);
	size_t tail = tail_size(
		side, CLAMP(share, least_kept(side, TAIL), room - least_kept(side, HEAD)));
	size_t used = text_width((struct text){ side.data + side.size - tail, tail });

	return (struct cut){ side, { head_size(side, room - used), tail } };
}

// Return: whether what is left tells @name from its rivals.
static bool cut_sides(const struct name *name, size_t columns, unsigned quarters,
		      struct cut cuts[2])
{
	struct text before = side_of(name, BEFORE), after = side_of(name, AFTER);
	size_t room = columns - min_u64(columns, text_width(own_name(name)));
	size_t for_before = max_u64(room / 2, room - min_u64(room, text_width(after)));
	bool tells = false;

	for_before = min_u64(for_before, room - min_u64(room, least_columns(after)));
	for_before = CLAMP(for_before, least_columns(before), text_width(before));
	cuts[BEFORE] = cut_side(before, for_before, quarters);
	cuts[AFTER] = cut_side(after, room - min_u64(room, for_before), quarters);
	for (enum side side = BEFORE; side <= AFTER; side++) {
		const uint32_t *telling = name->spelling.telling[side];
		const size_t *kept = cuts[side].kept;

		tells |= kept[HEAD] == cuts[side].side.size
				 ? telling[HEAD] != NEVER
				 : kept[HEAD] >= telling[HEAD] || kept[TAIL] >= telling[TAIL];
	}
	return tells;
}

static void put_cut(GString *to, const struct cut *cut)
{
	g_string_append_len(to, cut->side.data, (gssize)cut->kept[HEAD]);
	if (cut->kept[HEAD] == cut->side.size)
		return;
	g_string_append(to, ELLIPSIS);
	g_string_append_len(to, cut->side.data + cut->side.size - cut->kept[TAIL],
			    (gssize)cut->kept[TAIL]);
}

static char *shorten(const struct name *name, size_t columns)
{
	const struct spelling *spelling = &name->spelling;
	int digits = (int)CLAMP(spelling->tag_digits, TAG_DIGITS_MIN, TAG_DIGITS_MAX);
	struct human tag = human_printf(TAG_SIGN "%.*s", digits, tag_of(name).text);
	const char *ending = spelling->needs_tag ? tag.text : "";
	bool tells = false;
	struct cut cuts[2];

	if (text_columns(spelling->roomy) + strlen(ending) <= columns)
		return g_strconcat(spelling->roomy, ending, NULL);
	if (text_columns(spelling->lean) + strlen(ending) <= columns)
		return g_strconcat(spelling->lean, ending, NULL);
	for (size_t i = 0; !*ending && !tells && i < ARRAY_SIZE(tail_quarters); i++)
		tells = cut_sides(name, columns, tail_quarters[i], cuts);
	if (!tells)
		cut_sides(name, columns - min_u64(columns, tag.size), tail_quarters[0], cuts);

	GString *text = g_string_new(NULL);

	put_cut(text, &cuts[BEFORE]);
	g_string_append_len(text, own_name(name).data, spelling->own_size);
	put_cut(text, &cuts[AFTER]);
	// If nothing could go, it is no more like another than it was.
	if (*ending || (!tells && strcmp(text->str, spelling->lean) != 0))
		g_string_append(text, tag.text);
	return g_string_free(text, false);
}

char *name_fit(const struct name *name, size_t columns)
{
	if (!name->spelling.can_fit || text_columns(name->shown) <= columns)
		return escape(name->shown, ESCAPE_TERMINAL);
	return shorten(name, max_u64(columns, COLUMNS_MIN));
}

char *name_fit_if_any(const struct name *name, size_t columns)
{
	g_autofree char *text = name_fit(name, columns);

	return text_columns(text) <= columns ? g_steal_pointer(&text) : name_fit(name, SIZE_MAX);
}

size_t name_columns_wanted(const struct name *name, bool squeezed)
{
	g_autofree char *text = name_fit(name, squeezed ? SQUEEZED_COLUMNS : SIZE_MAX);
	size_t columns = text_columns(text);

	return columns <= ORDINARY_COLUMNS ? columns
	       : squeezed                  ? SQUEEZED_COLUMNS
					   : ORDINARY_COLUMNS;
}

char *name_in_path(const struct name *name, bool is_last)
{
	return name_fit(name, is_last || name->kind != SITE_FUNCTION ? SIZE_MAX : CALLER_COLUMNS);
}

static size_t columns_for(const struct name *name, const struct run_options *options)
{
	size_t columns = name->kind == SITE_FUNCTION ? FUNCTION_COLUMNS : SPAN_COLUMNS;

	if (!options->columns)
		return columns;
	return min_u64(columns, max_u64(options->columns, 3 * FIGURE_COLUMNS) - FIGURE_COLUMNS);
}

// A run may have a million spans, which are measured only if one may have to be shortened.
static bool may_be_shortened(const GPtrArray *group, const struct run_options *options)
{
	EACH_POINTER (const struct name, name, group) {
		bool is_narrow = options->columns || name->kind == SITE_FUNCTION;

		if (name->spelling.needs_tag ||
		    strlen(name->spelling.roomy) > (is_narrow ? COLUMNS_MIN : SPAN_COLUMNS))
			return true;
	}
	return false;
}

static void find_own_name(struct name *name)
{
	struct spelling *spelling = &name->spelling;
	struct text own = outline_own_name(spelling->lean);

	if (name->kind != SITE_FUNCTION || !own.size || text_width(own) > FUNCTION_COLUMNS)
		return;
	spelling->own_start = (uint32_t)(own.data - spelling->lean);
	spelling->own_size = (uint32_t)own.size;
}

void names_shorten(const GPtrArray *names, const struct run_options *options, GStringChunk *strings)
{
	g_autoptr(name_groups_t) groups = name_groups_create();

	EACH_POINTER (struct name, name, names) {
		find_own_name(name);
		name_groups_add(groups, own_name(name), name);
		name->shown = options->full_names ? name->text : name->spelling.roomy;
	}
	EACH_POINTER (const GPtrArray, group, groups->all) {
		if (options->full_names || !may_be_shortened(group, options))
			continue;
		if (group->len > 1)
			measure_group(group);
		EACH_POINTER (struct name, name, group) {
			size_t columns = columns_for(name, options);

			name->spelling.can_fit = true;
			if (!name->spelling.needs_tag && text_columns(name->shown) <= columns)
				continue;
			g_autofree char *shown = shorten(name, columns);

			name->shown = g_string_chunk_insert_const(strings, shown);
		}
	}
}

static bool is_cut_of(struct text cut, struct text side)
{
	size_t head = common_size(cut, side, HEAD), tail = common_size(cut, side, TAIL);
	size_t dots = strlen(ELLIPSIS);

	if (text_equal(cut, side))
		return true;
	for (size_t at = cut.size - min_u64(cut.size, tail + dots);
	     at <= head && at + dots <= cut.size; at++)
		if (!memcmp(cut.data + at, ELLIPSIS, dots) && cut.size - dots < side.size)
			return true;
	return false;
}

static bool is_untagged_form(const struct name *name, struct text text)
{
	struct text own = own_name(name);

	if (text_equal(text, text_of(name->spelling.roomy)))
		return true;
	if (!own.size)
		return is_cut_of(text, text_of(name->spelling.lean));
	for (const char *end = text.data + text.size, *at = text.data;
	     (at = memmem(at, (size_t)(end - at), own.data, own.size)); at++) {
		struct text before = { text.data, (size_t)(at - text.data) };
		struct text after = { at + own.size, (size_t)(end - at) - own.size };

		if ((!before.size || at[-1] == ':') && is_cut_of(before, side_of(name, BEFORE)) &&
		    is_cut_of(after, side_of(name, AFTER)))
			return true;
	}
	return false;
}

size_t name_size_untagged(const char *text)
{
	const char *sign = g_strrstr(text, TAG_SIGN);
	const char *digits = sign ? sign + strlen(TAG_SIGN) : "";
	size_t count = strspn(digits, "0123456789abcdef");

	return count >= TAG_DIGITS_MIN && !digits[count] ? (size_t)(sign - text) : strlen(text);
}

bool name_is_shown_as(const struct name *name, const char *text)
{
	size_t size = name_size_untagged(text);

	if (!name->spelling.lean)
		return false;
	return is_untagged_form(name, text_of(text)) ||
	       (text[size] && is_untagged_form(name, (struct text){ text, size }) &&
		g_str_has_prefix(tag_of(name).text, text + size + strlen(TAG_SIGN)));
}
