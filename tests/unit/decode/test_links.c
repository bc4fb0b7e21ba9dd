#include <criterion/criterion.h>

#include "replay/links.h"

static const struct thread threads[] = { { .index = 0 }, { .index = 5 } };
static struct links *links;

static void set_up(void)
{
	links = links_create();
}

static void tear_down(void)
{
	links_destroy(links);
}

TestSuite(links, .init = set_up, .fini = tear_down);

static void mark(int thread, uint32_t depth, enum mark_kind kind, uint64_t number)
{
	uint8_t bytes[VALUE_OVERHEAD];
	struct text values = { (char *)bytes,
			       (size_t)(value_put(bytes, value_uint(number)) - bytes) };

	links_take(links, &(struct event){ EVENT_MARK, .thread = &threads[thread], .depth = depth,
					   .mark = { kind, .values = values } });
}

static void leave(int thread, uint32_t depth)
{
	links_take(links,
		   &(struct event){ EVENT_EXIT, .thread = &threads[thread], .depth = depth });
}

// The link that a span entered at @depth is directly under, or 0.
static uint64_t above(int thread, uint32_t depth)
{
	const struct taken_link *taken = links_above(
		links, &(struct event){ EVENT_ENTER, .thread = &threads[thread], .depth = depth });

	return taken ? taken->id : 0;
}

Test(links, hold_for_one_thread_and_directly_under_one_frame)
{
	mark(1, 2, MARK_LINK, 7);
	cr_assert(above(1, 3) == 7 && !above(1, 4) && !above(0, 3));
	leave(1, 3);
	cr_assert_eq(above(1, 3), 7);
	leave(1, 2);
	cr_assert_eq(above(1, 3), 0);
}

Test(links, nest_and_may_be_left_in_any_order)
{
	for (uint64_t id = 1; id <= 3; id++)
		mark(0, 0, MARK_LINK, id);
	mark(0, 0, MARK_UNLINK, 2);
	mark(0, 0, MARK_UNLINK, 9);
	cr_assert_eq(above(0, 1), 3);
	mark(0, 0, MARK_UNLINK, 3);
	cr_assert_eq(above(0, 1), 1);
}

Test(links, end_at_a_gap_only_if_it_lost_marks)
{
	mark(0, 0, MARK_LINK, 1);
	mark(0, 1, MARK_GAP, 0);
	cr_assert_eq(above(0, 1), 1);
	mark(0, 1, MARK_GAP, 4);
	cr_assert_eq(above(0, 1), 0);
}
