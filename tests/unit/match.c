#include "common/encode/match.h"

#include <criterion/criterion.h>

#include "common/ring/shed.h"
#include "random.h"

#define FUNCTION(site, sp) record_make(record_word(site, RECORD_FUNCTION), sp)
#define EXIT(site, sp) (FUNCTION(site, sp) + RECORD_EXIT)
#define TAIL(site, sp) record_make(record_word(site, RECORD_TAIL), sp)
#define AWAY(site, sp) record_make(record_word(site, RECORD_AWAY), sp)
#define SPAN(site, pos) record_make(record_word(site, 0), pos)
#define LAND(sp) record_make(RECORD_LAND, sp)
#define DEEPEST 64

static struct open_frame frames[DEEPEST + 2];
static struct stack stack = { frames };
static uint64_t events; // as a trace counts them: a call that is unwound has no exit

static void end_innermost(void)
{
	stack.depth--;
	events++;
}

static void follow(struct match match)
{
	stack.depth = match.keep;
	if (match.state)
		frame_restate(&frames[match.depth], match.state);
	else if (match.depth)
		end_innermost();
}

// Return: the depth afterwards.
static size_t take(uint64_t record)
{
	if (record_kind(record) == RECORD_LAND) {
		stack.depth = match_landing(stack, record);
	} else if (record_kind(record) == RECORD_GAP) {
		follow(match_gap(stack));
		events += record_key(record);
	} else if (record & (RECORD_EXIT | RECORD_SPECIAL)) {
		follow(match_exit(stack, record));
	} else {
		follow(match_enter(stack, record));
		frames[++stack.depth] = (struct open_frame){ record, stack.next_id++ };
		events++;
	}
	while (frame_is_closing(frames[stack.depth].record))
		end_innermost();
	return stack.depth;
}

Test(match, an_exit_ends_the_frames_that_it_skips)
{
	take(SPAN(2, 8)), take(SPAN(2, 16)), take(SPAN(3, 24));
	cr_assert_eq(match_span(stack, SPAN(2, 8)), 1);
	cr_assert_eq(take(SPAN(2, 16) + RECORD_EXIT), 1);
	cr_assert_eq(match_exit(stack, SPAN(3, 24) + RECORD_EXIT).depth, 0);
	cr_assert_eq(match_span(stack, SPAN(3, 24)), 0);
}

Test(match, a_chain_of_tail_calls_nests_and_ends_together)
{
	take(FUNCTION(2, 0x9008)), take(FUNCTION(3, 0x8008));
	take(TAIL(3, 0x8008)), take(FUNCTION(4, 0x8008)), take(TAIL(4, 0x8008));
	cr_assert_eq(take(FUNCTION(5, 0x8008)), 4);
	cr_assert_eq(take(EXIT(5, 0x8008)), 1);
}

Test(match, a_function_that_jumps_away_stays_open_until_the_return)
{
	take(FUNCTION(2, 0x9008)), take(FUNCTION(3, 0x8008));
	cr_assert_eq(take(AWAY(3, 0x8008)), 2);
	cr_assert_eq(take(FUNCTION(4, 0x7008)), 3);
	cr_assert_eq(take(EXIT(4, 0x7008)), 2);
	cr_assert_eq(take(record_make(RECORD_RETURN, 0x7008)), 2);
	cr_assert_eq(take(record_make(RECORD_RETURN, 0x8008)), 1);
}

Test(match, an_exit_below_its_enter_is_after_alloca_unless_it_is_quiet)
{
	take(FUNCTION(2, 0x9000));
	cr_assert_eq(take(EXIT(2, 0x8000) | RECORD_QUIET), 1);
	cr_assert_eq(take(EXIT(2, 0x8000)), 0);
}

Test(match, a_function_that_wraps_span_enter_waits_for_the_span)
{
	take(FUNCTION(2, 0x9008)), take(SPAN(3, 16));
	cr_assert_eq(take(EXIT(2, 0x9008)), 2);
	cr_assert_eq(take(SPAN(3, 16) + RECORD_EXIT), 0);
}

Test(match, a_landing_keeps_the_catcher_and_its_own_spans)
{
	take(FUNCTION(2, 0x9008)), take(SPAN(3, 16)), take(FUNCTION(4, 0x8f08)), take(SPAN(5, 32));
	cr_assert_eq(take(LAND(0x8f10)), 2);
}

Test(match, a_jump_from_a_signal_stack_ends_only_the_functions_on_it)
{
	take(FUNCTION(2, 0x9008)), take(FUNCTION(3, 0x8008)), take(FUNCTION(4, 0x7fff08));
	cr_assert_eq(take(record_make(record_word(4096 / RECORD_LAND_UNIT, RECORD_LAND), 0x800000)),
		     2);
}

Test(match, an_enter_just_above_a_frame_shows_that_it_is_gone)
{
	take(FUNCTION(2, 0x9008)), take(FUNCTION(3, 0x8f08)), take(FUNCTION(4, 0x8e08));
	cr_assert_eq(take(FUNCTION(5, 0x8f08)), 2);
}

// Writes the records of a random program that calls, returns, jumps to functions and longjmps.
// Return: how many. @open gets the sites of the calls that are left open, and then a 0.
static size_t play(uint64_t seed, uint64_t *records, size_t most, uint32_t *open)
{
	uint32_t sps[DEEPEST + 1] = { 0x100008 };
	size_t count = 0, depth = 0;

	while (count + 2 <= most) {
		uint32_t site = 2 + random_below(&seed, 4), choice = random_below(&seed, 20);
		uint32_t sp = sps[depth];

		if (!depth || (choice < 11 && depth < DEEPEST)) {
			if (depth && choice < 2)
				records[count++] = TAIL(open[depth - 1], sp);
			else
				sp -= 16 + 16 * random_below(&seed, 300);
			open[depth++] = site;
			sps[depth] = sp;
			records[count++] = FUNCTION(site, sp);
			continue;
		}
		if (choice < 13) {
			records[count++] = AWAY(open[depth - 1], sp);
			records[count++] = record_make(RECORD_RETURN, sp);
		} else if (choice < 19) {
			records[count++] = EXIT(open[depth - 1], sp);
		} else {
			sp = sps[1 + random_below(&seed, (uint32_t)depth)];
			records[count++] = LAND(sp + 8);
		}
		while (sps[depth] <= sp)
			depth--;
	}
	open[depth] = 0;
	return count;
}

static void expect_stack(const uint64_t *records, size_t count, const uint32_t *open, uint64_t seed)
{
	size_t depth = stack.depth = 0;

	for (size_t i = 0; i < count; i++)
		take(records[i]);
	for (; open[depth]; depth++)
		if (record_site(frames[depth + 1].record) != open[depth])
			break;
	cr_assert(!open[depth] && stack.depth == depth, "seed %lu", seed);
}

Test(match, random_programs_leave_their_true_stacks)
{
	uint64_t records[400];
	uint32_t open[DEEPEST + 1];

	for (uint64_t seed = 0; seed < 2000; seed++)
		expect_stack(records, play(seed, records, 2 + seed % 399, open), open, seed);
}

Test(match, shedding_calls_changes_neither_the_stack_nor_the_count)
{
	uint64_t records[400], kept[400], saved = 0;
	uint32_t open[DEEPEST + 1];

	for (uint64_t seed = 0; seed < 2000; seed++) {
		size_t count = play(seed, records, 400, open), from = seed % 300;
		struct text rest = { (const char *)(records + from), (count - from) * 8 };
		size_t size = shed_records(rest, kept, sizeof(kept), 8);

		events = 0;
		expect_stack(records, count, open, seed);

		uint64_t whole = events;

		events = 0;
		memcpy(records + from, kept, size);
		expect_stack(records, from + size / 8, open, seed);
		cr_assert_eq(events, whole, "seed %lu", seed);
		saved += rest.size - size;
	}
	cr_assert_gt(saved, 0);
}

// A function that jumps to rec_task_resume() leaves its jump in the flow that runs the task.
Test(match, shedding_makes_no_stray_exit_of_a_jump_from_another_flow)
{
	uint64_t records[] = { AWAY(3, 0x5008), record_make(RECORD_RETURN, 0x5008) }, kept[2];
	struct text text = { (const char *)records, sizeof(records) };

	cr_assert_eq(shed_records(text, kept, sizeof(kept), 8), 8);
	cr_assert_eq(kept[0], EXIT(3, 0x5008) + RECORD_QUIET);
}
