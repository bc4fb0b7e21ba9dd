#include "common/format/marks.h"

#define FULL_SIZE_MAX (4 * VARINT_MAX + RECORD_NUMBERS_MAX * VALUE_OVERHEAD)

bool mark_next(struct cursor *column, struct stored_mark *mark)
{
	struct text first = cursor_take(column, 1);
	uint8_t kind = first.size ? (uint8_t)first.data[0] : 0;

	if (kind < MARK_REPEAT) {
		mark->kind = kind;
		mark->site = cursor_varint(column);
		mark->count = cursor_varint(column);
		mark->slot = mark->site % MARK_SLOTS;
		mark->values = cursor_text(column);
		return !column->failed;
	}
	*mark = (struct stored_mark){ .kind = MARK_REPEAT, .slot = kind % MARK_SLOTS };
	mark->values.data = (const char *)column->at;
	for (int i = 0; i <= (kind - MARK_REPEAT) / MARK_SLOTS; i++)
		cursor_varint(column);
	mark->values.size = (size_t)((const char *)column->at - mark->values.data);
	return !column->failed;
}

// Return: where the new mark ends, or NULL unless @earlier has a number for each difference.
static uint8_t *put_repeat(uint8_t *to, const struct stored_mark *earlier, struct text differences)
{
	struct cursor values = cursor_of(earlier->values), more = cursor_of(differences);
	uint8_t *size = varint_put(varint_put(varint_put(to, earlier->kind), earlier->site),
				   earlier->count);
	struct value value;

	for (to = size + 1; more.left; to = value_put(to, value)) {
		if (!value_next(&values, &value) || value.type >= VALUE_STRING)
			return NULL;
		value.uint += unzigzag(cursor_varint(&more));
	}
	*size = (uint8_t)(to - size - 1);
	return values.left ? NULL : to;
}

bool marks_expand(struct text column, size_t most, struct buffer *out)
{
	size_t starts[MARK_SLOTS] = { 0 }, ends[MARK_SLOTS] = { 0 }; // in `out`
	struct stored_mark mark, earlier;

	for (struct cursor cur = cursor_of(column); cur.left && most--;
	     ends[mark.slot] = out->size) {
		const uint8_t *from = cur.at;
		size_t start = out->size;

		if (!mark_next(&cur, &mark))
			return false;
		if (mark.kind == MARK_REPEAT) {
			uint8_t *to = buffer_reserve(out, FULL_SIZE_MAX);
			struct cursor last =
				cursor_of(text_slice(buffer_text(out), starts[mark.slot],
						     ends[mark.slot] - starts[mark.slot]));

			if (!to || !mark_next(&last, &earlier) ||
			    !(to = put_repeat(to, &earlier, mark.values)))
				return false;
			out->size = (size_t)(to - out->data);
		} else {
			buffer_put(out, from, (size_t)(cur.at - from));
		}
		starts[mark.slot] = start;
	}
	return !out->failed;
}
