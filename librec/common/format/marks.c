#include "common/format/marks.h"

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
