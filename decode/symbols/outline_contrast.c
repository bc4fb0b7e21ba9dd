// Finds what tells outlines apart. They are read side by side. A piece that is the same in all is
// stepped over. Any other is needed, and parts them into smaller groups, which each go on alone.
#include "base/hash.h"
#include "base/order.h"
#include "symbols/outline.h"

struct reader {
	const GArray *outline;
	uint32_t at;
	uint64_t look, exact_look; // of the piece without what it holds; and with its quiet pieces
};

struct group {
	struct reader *first, *end;
};

// NULL at the end.
static struct piece *piece_of(const struct reader *reader)
{
	return reader->at < reader->outline->len ? outline_piece(reader->outline, reader->at)
						 : NULL;
}

static bool all_agree(struct group group)
{
	const struct piece *first = piece_of(group.first);

	for (const struct reader *reader = group.first; reader < group.end; reader++) {
		const struct piece *piece = piece_of(reader);

		if ((piece ? piece->hash : 0) != (first ? first->hash : 0))
			return false;
	}
	return true;
}

static void look_at(struct reader *reader)
{
	struct piece *piece = piece_of(reader);

	reader->look = piece ? hash_more(piece->kind + 1, piece->text, piece->size) : 0;
	reader->exact_look = reader->look;
	if (!piece)
		return;
	piece->is_needed = true;
	// Texts differ only if a list breaks one of them off.
	if (piece->kind == PIECE_TEXT && piece->end < reader->outline->len &&
	    piece[1].kind == PIECE_LIST)
		piece[1].is_needed = true;
	if (piece->kind != PIECE_TERM)
		return;
	EACH_PIECE (at, reader->outline, reader->at) {
		const struct piece *inner = outline_piece(reader->outline, at);

		if (inner->kind == PIECE_TEXT)
			reader->look = hash_more(reader->look, inner->text, inner->size);
		if (inner->kind != PIECE_LIST)
			reader->exact_look =
				hash_more(reader->exact_look, inner->text, inner->size);
	}
}

static int by_look(const void *a, const void *b)
{
	const struct reader *left = a, *right = b;

	return compare_u64(left->look, right->look)
		       ?: compare_u64(left->exact_look, right->exact_look);
}

static void split(struct group group, GArray *groups)
{
	for (struct reader *reader = group.first; reader < group.end; reader++)
		look_at(reader);
	qsort(group.first, (size_t)(group.end - group.first), sizeof(*group.first), by_look);
	for (struct group part = { group.first, group.first }; part.end < group.end;) {
		for (part.first = part.end; part.end < group.end && !by_look(part.first, part.end);)
			part.end++;

		uint64_t look = part.first->look;
		bool has_twin = (part.first > group.first && part.first[-1].look == look) ||
				(part.end < group.end && part.end->look == look);

		for (struct reader *reader = part.first; reader < part.end && piece_of(reader);
		     reader++) {
			piece_of(reader)->needs_quiet = has_twin;
			reader->at++;
		}
		if (part.end - part.first > 1)
			g_array_append_val(groups, part);
	}
}

void outlines_contrast(const GPtrArray *outlines)
{
	g_autofree struct reader *readers = g_new0(struct reader, outlines->len + 1);
	g_autoptr(GArray) groups = g_array_new(false, false, sizeof(struct group));
	struct group group = { readers, readers + outlines->len };

	for (unsigned i = 0; i < outlines->len; i++)
		readers[i].outline = outlines->pdata[i];
	if (outlines->len > 1)
		g_array_append_val(groups, group);
	while (groups->len) {
		group = g_array_index(groups, struct group, groups->len - 1);
		g_array_set_size(groups, groups->len - 1);
		while (piece_of(group.first) && all_agree(group))
			for (struct reader *reader = group.first; reader < group.end; reader++)
				reader->at = piece_of(reader)->end;
		if (!all_agree(group))
			split(group, groups);
	}
}
