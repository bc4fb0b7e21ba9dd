#include "replay/links.h"

struct links *links_create(void)
{
	return g_memdup2(&(struct links){ g_ptr_array_new(), pairs_create(g_free) },
			 sizeof(struct links));
}

// Takes the link at @place off its thread's list.
static void leave(struct taken_link **place)
{
	struct taken_link *taken = *place;

	*place = taken->outer;
	g_free(taken);
}

void links_destroy(struct links *links)
{
	for (unsigned i = 0; i < links->taken->len; i++)
		while (links->taken->pdata[i])
			leave((struct taken_link **)&links->taken->pdata[i]);
	g_ptr_array_unref(links->taken);
	g_hash_table_unref(links->made);
	g_free(links);
}

void links_take(struct links *links, const struct event *event)
{
	const struct mark *mark = &event->mark;

	if (links->taken->len <= event->thread->index)
		g_ptr_array_set_size(links->taken, (int)event->thread->index + 1);

	struct taken_link **place =
		(struct taken_link **)&links->taken->pdata[event->thread->index];

	while (event->kind == EVENT_EXIT && *place && (*place)->depth >= event->depth)
		leave(place);
	if (event->kind != EVENT_MARK)
		return;
	if (mark->kind == MARK_LINK) {
		const struct taken_link taken = { *place, mark_number(mark), event->depth };

		*place = g_memdup2(&taken, sizeof(taken));
	} else if (mark->kind == MARK_UNLINK) {
		while (*place && (*place)->id != mark_number(mark))
			place = &(*place)->outer;
		if (*place)
			leave(place);
	}
	// An unlink may be among the marks that were lost.
	while (mark_hides_marks(mark) && *place)
		leave(place);
}
