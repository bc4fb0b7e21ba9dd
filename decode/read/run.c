#include "read/run.h"

#include <inttypes.h>

#include "base/order.h"

#define EMPTY_ARGUMENTS_MAX 2

const char *run_string(struct run *run, struct text text)
{
	char *copy = g_string_chunk_insert_len(run->strings, text.size ? text.data : "",
					       (gssize)text.size);

	for (size_t i = 0; i < text.size; i++)
		if (!copy[i])
			copy[i] = '?';
	return copy;
}

bool run_has(const struct run *run, enum site_kind kind)
{
	EACH_POINTER (const struct name, name, run->names)
		if (name->kind == kind)
			return true;
	return false;
}

const struct change *trace_last_change(const struct trace *trace, enum change_kind kind)
{
	for (unsigned i = trace->changes->len; i--;) {
		const struct change *change = &g_array_index(trace->changes, struct change, i);

		if (change->kind == kind)
			return change;
	}
	return NULL;
}

bool trace_is_whole(const struct trace *trace)
{
	return (trace->state == TRACE_CLOSED || trace->state == TRACE_DEAD) && !trace->damaged &&
	       !trace->resumed_at && trace->ending.kind != ENDING_ROTATED && !trace->ending.lost &&
	       !trace->ending.error && !trace->ending.omitted[OMITTED_PRIVATE_PAGES];
}

char **trace_arguments(const struct trace *trace)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	struct text command = trace->info.command;
	size_t used = command.size;

	// A program that sets its title leaves one text, and fills the rest with zero bytes.
	while (used && !command.data[used - 1])
		used--;
	if (used == strlen(command.data) && command.size - used > 1 + EMPTY_ARGUMENTS_MAX)
		command.size = used;
	for (size_t at = 0; at < command.size; at += strlen(command.data + at) + 1)
		g_strv_builder_add(builder, command.data + at);
	return g_strv_builder_end(builder);
}

uint64_t thread_open_until(const struct thread *thread)
{
	const struct trace *trace = thread->trace;

	// Where the trace stops early, the thread may have gone on to leave the frame. That holds
	// for a rotation too, at which the flusher may be behind with any thread.
	if (trace->run->logical || trace->state == TRACE_CUT || trace->ending.error ||
	    trace->ending.kind == ENDING_ROTATED ||
	    (thread->file < trace->resumed_at && !thread->ended))
		return thread->last;
	return trace->end;
}

struct human thread_label(const struct trace *trace, uint64_t number)
{
	if (trace->run->traces->len > 1)
		return human_printf("%" PRIu64 ":%" PRIu64, trace->info.pid, number);
	return human_printf("%" PRIu64, number);
}

char *site_caller(const struct site *site)
{
	if (site->caller_file)
		return place_text(site->caller_file, site->caller_line);
	if (site->caller_module)
		return g_strdup_printf("%s+0x%" PRIx64, site->caller_module->path,
				       site->caller_address);
	return g_strdup("");
}

const char *trace_filter(const struct trace *trace)
{
	const struct change *change = trace_last_change(trace, CHANGE_FILTER);

	return change ? change->text : "";
}

bool trace_has_estimates(const struct trace *trace)
{
	EACH_ELEMENT (const struct weight, weight, trace->weights)
		if (weight->unstamped && !trace->is_all_timed)
			return true;
	return false;
}

const char *trace_timing_obstacle(const struct trace *trace)
{
	const struct change *change = trace_last_change(trace, CHANGE_ALWAYS_TIMED);

	return change ? change->text : NULL;
}

struct probe_cost trace_probe_cost(const struct trace *trace)
{
	const struct change *stamped = trace_last_change(trace, CHANGE_PROBE_COST);
	const struct change *bare = trace_last_change(trace, CHANGE_BARE_COST);

	if (!bare || !trace_has_estimates(trace))
		bare = stamped;
	if (!stamped || trace->run->logical)
		return (struct probe_cost){ 0 };

	struct probe_cost cost = { min_u64(stamped->value, UINT32_MAX),
				   min_u64(bare->value, UINT32_MAX) };

	cost.estimated_ps = (uint64_t)((double)cost.stamped_ps * trace->timed_share +
				       (double)cost.bare_ps * (1 - trace->timed_share));
	return cost;
}

struct probe_cost run_probe_cost(const struct run *run)
{
	double stamped = 0, bare = 0, estimated = 0, events = 0;

	EACH_POINTER (const struct trace, trace, run->traces) {
		struct probe_cost cost = trace_probe_cost(trace);
		double weight = cost.stamped_ps ? (double)trace->events : 0;

		stamped += (double)cost.stamped_ps * weight;
		bare += (double)cost.bare_ps * weight;
		estimated += (double)cost.estimated_ps * weight;
		events += weight;
	}
	return events ? (struct probe_cost){ (uint64_t)(stamped / events),
					     (uint64_t)(bare / events),
					     (uint64_t)(estimated / events) }
		      : (struct probe_cost){ 0 };
}

uint64_t trace_level(const struct trace *trace)
{
	const struct change *change = trace_last_change(trace, CHANGE_LEVEL);

	return change ? change->value : 1;
}

static int has_number(const void *number, const void *thread)
{
	return compare_u64(*(const uint64_t *)number, (*(struct thread *const *)thread)->number);
}

const struct thread *trace_find_thread(const struct trace *trace, uint64_t number)
{
	struct thread **found = trace->threads->len
					? bsearch(&number, trace->threads->pdata,
						  trace->threads->len, sizeof(void *), has_number)
					: NULL;

	return found ? *found : NULL;
}
