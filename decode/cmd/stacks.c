// rectrace stacks: what each thread was inside, at the end or at a given time.
#include <inttypes.h>

#include "base/units.h"
#include "cli/reading.h"
#include "cmd/stacks_during.h"
#include "model/held_locks.h"
#include "model/stacks.h"
#include "render/firings.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/results.h"

// A cycle of up to CYCLE_MAX names is folded once its repeats would take FOLD_MIN lines.
#define CYCLE_MAX 32
#define FOLD_MIN 4
#define HOLDS_SHOWN 10

static const char *at_text, *during;
static bool as_json, show_all;

static const struct flag stacks_flags[] = {
	{ "at", "TIME", FLAG_TEXT, &at_text,
	  "Look this long into the run, not at its end; ticks with the logical clock" },
	{ "during", "ID", FLAG_TEXT, &during,
	  "Show where each thread spent the time of this span, [PID:]THREAD:N" },
	{ "all", NULL, FLAG_SWITCH, &show_all,
	  "Do not fold recursion, and list the threads with nothing open too" },
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print JSON, with every thread and frame" },
	{ 0 },
};

struct stacks {
	struct query *query;
	struct out *out;
	struct labels *labels;
	struct json json;
	uint64_t at;
	struct stack stack;               // of the thread in hand
	const struct thread_locks *locks; // by thread index
};

static uint64_t time_inside(const struct stacks *stacks, const struct frame *frame)
{
	return stacks->stack.now - min_u64(stacks->stack.now, frame->begun);
}

static uint32_t lasting_flags(const struct frame *frame)
{
	return frame_shown_flags(frame) &
	       (FRAME_INHERITED | FRAME_UNKNOWN | FRAME_CLOCK_JUMP | FRAME_ESTIMATED);
}

static void put_frame(const struct stacks *stacks, const struct frame *frame)
{
	const struct query *query = stacks->query;

	out_printf(stacks->out, "  %11s  ",
		   human_duration(time_inside(stacks, frame), query->run->logical).text);
	put_name(stacks->out, frame->site->name, 2 + 11 + 2);
	put_frame_note(stacks->out, lasting_flags(frame));
	put_origin(stacks->out, stacks->labels, frame->site, query->source, query->callers);
	out_char(stacks->out, '\n');
}

// How many of @frames repeat the first @period of them in whole cycles, the last cycle aside.
static size_t repeated_frames(const struct frame *frames, size_t count, size_t period)
{
	size_t same = 0;

	while (period + same < count && frames[same].site->name == frames[period + same].site->name)
		same++;
	return same < period ? 0 : same / period * period - period;
}

// Prints the next frame, or the next cycle with its repeats folded. Returns the frames covered.
static size_t put_stretch(const struct stacks *stacks, const struct frame *frames, size_t count)
{
	for (size_t period = 1; !show_all && period <= CYCLE_MAX; period++) {
		size_t folded = repeated_frames(frames, count, period);

		if (folded < FOLD_MIN)
			continue;
		for (size_t i = 0; i < period; i++)
			put_frame(stacks, &frames[i]);
		out_styled(stacks->out, STYLE_CYAN, "  %11s  the %s above, %s more times", "...",
			   human_amount(period, "frame").text, human_count(folded / period).text);
		out_char(stacks->out, '\n');
		return period + folded;
	}
	put_frame(stacks, frames);
	return 1;
}

static void put_wait(struct out *out, const struct thread_locks *locks)
{
	out_safe(out, "waits for lock %s", locks->wait->name->text);
	if (locks->holder == locks->wait->thread) {
		out_string(out, ", which it holds itself");
	} else if (locks->holder) {
		out_string(out, ", held by ");
		put_thread_title(out, locks->holder);
	}
	out_char(out, '\n');
}

static void put_locks(struct out *out, const struct thread_locks *locks)
{
	unsigned count = locks->holds ? locks->holds->len : 0;
	unsigned shown = show_all ? count : MIN(count, HOLDS_SHOWN);

	if (locks->wait) {
		out_string(out, "  ");
		put_wait(out, locks);
	}
	for (unsigned i = 0; i < shown; i++) {
		const struct lock_use *hold = locks->holds->pdata[i];

		out_safe(out, "  holds lock %s%s", hold->name->text,
			 hold->mode == LOCK_SHARED ? " (shared)" : "");
		out_char(out, '\n');
	}
	if (shown < count)
		out_printf(out, "  holds %s more\n", human_count(count - shown).text);
}

static void put_deadlock(const struct stacks *stacks, const struct trace *trace)
{
	bool is_first = true;

	EACH_POINTER (const struct thread, thread, trace->threads) {
		if (!stacks->locks[thread->index].is_deadlocked)
			continue;
		out_string(stacks->out, is_first ? "\nDeadlock:\n  " : "  ");
		put_thread_title(stacks->out, thread);
		out_char(stacks->out, ' ');
		put_wait(stacks->out, &stacks->locks[thread->index]);
		is_first = false;
	}
}

static void json_locks(struct json *json, const struct thread_locks *locks)
{
	if (locks->wait) {
		json_string(json, "waits_for", locks->wait->name->text);
		json_string(json, "holder", locks->holder ? locks->holder->label : NULL);
		json_bool(json, "deadlocked", locks->is_deadlocked);
	}
	if (!locks->holds)
		return;
	json_open(json, "holds", '[');
	EACH_POINTER (const struct lock_use, hold, locks->holds)
		json_string(json, NULL, hold->name->text);
	json_close(json, ']');
}

static void put_thread(const struct stacks *stacks, const struct thread *thread)
{
	const struct frame *frames = (void *)stacks->stack.frames->data;
	size_t count = stacks->stack.frames->len;

	out_char(stacks->out, '\n');
	put_thread_title(stacks->out, thread);
	if (count)
		out_printf(stacks->out, ": %s open", human_amount(count, "span").text);
	else
		out_string(stacks->out, ": nothing open");
	if (stacks->stack.suspended)
		out_string(stacks->out, ", suspended");
	out_string(stacks->out, thread->ended && !at_text ? " when it exited\n" : "\n");
	put_locks(stacks->out, &stacks->locks[thread->index]);
	for (size_t done = 0; done < count;)
		done += put_stretch(stacks, frames + done, count - done);
}

static void json_thread(struct stacks *stacks, const struct thread *thread)
{
	struct json *json = &stacks->json;

	json_open(json, NULL, '{');
	json_string(json, "thread", thread->label);
	json_string(json, "name", thread->name);
	json_uint(json, "pid", thread->trace->info.pid);
	json_string(json, "ending", trace_ending_text(thread->trace).text);
	if (thread->is_task)
		json_bool(json, "suspended", stacks->stack.suspended);
	json_locks(json, &stacks->locks[thread->index]);
	json_open(json, "spans", '[');
	EACH_ELEMENT (const struct frame, frame, stacks->stack.frames) {
		json_open(json, NULL, '{');
		json_escaped(json, "name", label_name(stacks->labels, frame->site->name));
		json_uint(json, "id", frame->id);
		json_time(json, "inside", time_inside(stacks, frame), true);
		json_origin(json, stacks->labels, frame->site, stacks->query->source,
			    stacks->query->callers);
		json_frame_flags(json, lasting_flags(frame));
		json_close(json, '}');
	}
	json_close_list(json);
}

static void put_process(const struct stacks *stacks, const struct trace *trace)
{
	struct out *out = stacks->out;

	out_string(out, trace->index ? "\n" : "");
	out_safe(out, "process %" PRIu64 " (%s", trace->info.pid,
		 trace->info.command.size ? trace->info.command.data : "?");
	if (at_text)
		out_printf(out, ") at %s\n", human_duration(stacks->at, trace->run->logical).text);
	else
		out_printf(out, "): %s\n", trace_ending_text(trace).text);
	EACH_ELEMENT (const struct firing, firing, trace->firings) {
		g_autofree char *text = firing_text(trace, firing);

		out_safe(out, "Fired by %s.\n", text);
	}
}

static void show_trace(struct stacks *stacks, const struct trace *trace)
{
	uint64_t idle = 0;

	if (!as_json) {
		put_process(stacks, trace);
		put_deadlock(stacks, trace);
	}
	EACH_POINTER (struct thread, thread, trace->threads) {
		const struct thread_locks *locks = &stacks->locks[thread->index];

		if (!query_has_thread(stacks->query, thread))
			continue;
		stack_find(&stacks->stack, stacks->query, thread, at_text ? &stacks->at : NULL);
		EACH_ELEMENT (const struct frame, frame, stacks->stack.frames)
			query_answer_add(stacks->query, frame->site->name,
					 (struct times){ .total = 1 });
		if (as_json)
			json_thread(stacks, thread);
		else if (stacks->stack.frames->len || locks->wait || locks->holds || show_all)
			put_thread(stacks, thread);
		else
			idle++;
	}
	if (idle)
		out_printf(stacks->out, "\n%s with nothing open\n",
			   human_amount(idle, "thread").text);
}

static enum status stacks_run(char **paths)
{
	g_autoptr(query_t) query = query_open(paths);
	const struct run *run = query->run;
	g_autoptr(labels_t) labels = labels_create(run, as_json ? ESCAPE_JSON : ESCAPE_TERMINAL);
	g_autoptr(GArray) frames = g_array_new(false, false, sizeof(struct frame));
	g_autoptr(out_t) out = out_open(NULL);
	struct stacks stacks = {
		query, out, labels, { out, run->logical }, .stack.frames = frames
	};

	OR_FAIL(query_parse_time, query, "--at", at_text, &stacks.at);
	if (during && at_text)
		fail("--at and --during exclude each other");
	if (during) {
		during_print(query, during, out, as_json, show_all);
		return STATUS_DONE;
	}
	if (stacks.at > run->end)
		fail("--at %s is past the end: the run lasts %s", at_text,
		     human_duration(run->end, run->logical).text);
	stacks.locks = held_locks_find(query, at_text ? &stacks.at : NULL);
	// A note is due if it concerns any frame that is shown.
	query->answer = (struct answer){ .is_known = true };
	if (as_json) {
		json_open(&stacks.json, NULL, '{');
		json_open(&stacks.json, "threads", '[');
	}
	for (unsigned i = 0; i < run->traces->len; i++)
		show_trace(&stacks, run->traces->pdata[i]);
	if (as_json)
		json_close_with_extent(&stacks.json, query);
	return STATUS_DONE;
}

COMMAND(stacks, .operands = "[TRACE...]", .summary = "Show what each thread was inside at the end",
	.details =
		"Spans are listed innermost first, each with how long it had been open. This also "
		"works on a program that has crashed or is still running.",
	.flags = FLAG_TABLES(stacks_flags, thread_flags, naming_flags, caller_flags),
	.examples = EXAMPLES(
		{ "stacks --source", "See where a program crashed or hangs." },
		{ "stacks --during 3:1207", "See what the other threads did while that span ran." },
		{ "stacks --at 2.5s", "See what every thread was doing at that moment." }),
	.run = stacks_run);
