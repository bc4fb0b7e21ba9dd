#include "control/adapt.h"

#include "common/base/sparse.h"
#include "control/cost.h"
#include "patch/hook_site.h"
#include "recording/registry.h"

#define ROUND_NS 2000000000
// Hot is this many calls within a round, or the second number for one that has been before.
#define HOT_CALLS 1000
#define HOT_AGAIN_CALLS 200
#define TINY_NS 1000
// A weight needs this many slices. A longer slice counts as this long: it was interrupted.
#define WEIGHT_SLICES 32
#define SLICE_MAX_NS 20000
// After this many entries in the log, a site gets more only in ever rarer rounds.
#define ENTRIES_FREE 8
// Calls are paired, and open frames looked at, within this many levels.
#define LEVELS 1024
// A shorter stall can escape the watcher.
#define STALL_FOUND_NS 3000000
// A function has a slow path, and gets its times back, if this many stalls in a row add more to its
// mean call than two stamps would. Preemption alone seldom does that.
#define STALLS_MIN 3
#define STALL_MIN_NS 50000
#define STALL_NS_PER_CALL 40
// Unstamped calls are counted at one step in this many. A prime, so that no loop keeps step.
#define COUNT_STRIDE 251

// What has been measured of a site in this round, without the probes.
struct usage {
	int64_t ns, slice_ns;
	uint32_t calls, slices, stalls; // once it is TINY, `ns` are those of its stalls
	uint32_t round, next_due;
	bool is_due;
	enum {
		UNJUDGED,
		NOT_TINY,
		TINY,
		HAS_SLOW_PATH,
	} verdict;

	// As the log has it.
	uint32_t weight, entries, logged_in;
	bool unstamped, was_unstamped;
};

// The last stamped enter at some depth.
struct opening {
	uint32_t site, depth;
	size_t stamp;
};

// Set under the registry's lock, and the flusher's own once it `is_on`.
static struct {
	atomic_bool is_on;
	atomic_bool times_all; // for now, as asked
	uint32_t round;
	_Atomic uint64_t round_ends_ns;
	struct sparse usage; // by site
	uint32_t due;        // the first of a list of sites, or 0
	struct opening openings[LEVELS];
} adapt;

static void log_usage(uint32_t site, struct usage *usage)
{
	usage->entries++;
	usage->logged_in = adapt.round;
	registry_add_change(&(struct change_entry){
		.kind = usage->unstamped ? CHANGE_UNSTAMP : CHANGE_STAMP,
		.site = site,
		.value = usage->weight,
	});
}

static struct usage *usage_of(uint32_t site)
{
	struct usage *usage = sparse_find(&adapt.usage, site, sizeof(*usage));

	if (unlikely(!usage) && !(usage = sparse_get(&adapt.usage, site, sizeof(*usage))))
		return NULL;
	if (usage->round != adapt.round) {
		usage->round = adapt.round;
		usage->verdict = UNJUDGED;
		usage->ns = usage->slice_ns = usage->calls = usage->slices = usage->stalls = 0;
	}
	return usage;
}

void adapt_start(bool adaptive, bool forked)
{
	if (!forked)
		sparse_deinit(&adapt.usage, sizeof(struct usage));
	// A fork may have caught the flusher at any point, so the child has no list.
	adapt.due = 0;
	adapt.round = forked ? adapt.round + 1 : 1;
	adapt.round_ends_ns = clock_now_ns() + ROUND_NS;
	adapt.times_all = forked && adapt.times_all;
	for (struct function *function = function_list(); adaptive && forked && function;
	     function = function->next) {
		struct usage *usage = usage_of(function->site);

		if (!usage)
			continue;
		usage->is_due = false;
		usage->entries = 0;
		usage->was_unstamped = usage->unstamped = function->unstamped;
		if (usage->unstamped || usage->weight)
			log_usage(function->site, usage);
	}
	// ORDER(adapt_start:A), pairs with adapt_observe:A.
	atomic_store(&adapt.is_on, adaptive);
}

void adapt_stop(void)
{
	atomic_store(&adapt.is_on, false);
}

// Calls from different places count as their function's.
static uint32_t own_site(uint32_t site)
{
	const struct function *function = sites_by_caller ? function_of_site(site) : NULL;

	return function ? function->site : site;
}

static void make_due(uint32_t site, struct usage *usage)
{
	if (usage->is_due)
		return;
	usage->is_due = true;
	usage->next_due = adapt.due;
	adapt.due = site;
}

static void add_time(uint32_t site, int64_t ns, bool is_call)
{
	struct usage *usage = site ? usage_of(site = own_site(site)) : NULL;

	if (!usage || usage->verdict >= TINY)
		return;
	usage->ns += ns;
	if (!is_call || ++usage->calls < (usage->was_unstamped ? HOT_AGAIN_CALLS : HOT_CALLS))
		return;
	usage->verdict = usage->ns < (int64_t)usage->calls * TINY_NS ? TINY : NOT_TINY;
	usage->ns = usage->calls = 0;
	if (usage->verdict == TINY || usage->unstamped)
		make_due(site, usage);
}

static void add_stall(uint32_t site, int64_t ns)
{
	struct usage *usage = site ? usage_of(site = own_site(site)) : NULL;

	if (!usage || usage->verdict != TINY)
		return;
	// A short one stands for those that were missed.
	usage->ns += ns > STALL_FOUND_NS ? ns : STALL_FOUND_NS;
	if (++usage->stalls % STALLS_MIN)
		return;
	if (usage->ns > (int64_t)usage->calls * STALL_NS_PER_CALL) {
		usage->verdict = HAS_SLOW_PATH;
		make_due(site, usage);
	}
	usage->ns = usage->calls = 0;
}

static void count_tiny_calls(const struct encoder *encoder)
{
	for (size_t step = 0; step < encoder->head.steps; step += COUNT_STRIDE) {
		uint32_t code = encoder->codes[step];
		struct usage *usage = code > CODE_MARK ? usage_of(own_site(code - 1)) : NULL;

		if (usage && usage->verdict == TINY)
			usage->calls += (uint32_t)min_u64(COUNT_STRIDE, encoder->head.steps - step);
	}
}

static void add_slice(uint32_t site, int64_t ns)
{
	struct usage *usage = site ? usage_of(site = own_site(site)) : NULL;

	if (!usage)
		return;
	usage->slice_ns += ns < SLICE_MAX_NS ? ns : SLICE_MAX_NS;
	if (++usage->slices == WEIGHT_SLICES * WEIGHT_SLICES)
		make_due(site, usage);
}

// Calls that outlast the chunk count as well, or a function that is mostly quick would pass for
// tiny.
void adapt_observe(const struct encoder *encoder, const struct thread_encoder *thread)
{
	const struct stamp *stamps = encoder->stamps;
	int64_t event_ps = (int64_t)cost_of_event_ps();

	// ORDER(adapt_observe:A), pairs with adapt_start:A.
	if (!atomic_load(&adapt.is_on) || adapt.times_all)
		return;
	count_tiny_calls(encoder);
	for (size_t i = 0; i < encoder->stamp_count; i++) {
		const struct stamp *stamp = &stamps[i];
		uint32_t code = encoder->codes[stamp->step];
		struct opening *opening =
			&adapt.openings[(stamp->depth + (code > CODE_MARK)) % LEVELS];

		if (stamp->site == STAMP_ESTIMATED)
			continue;
		if (i && stamp[-1].step + 1 == stamp->step) {
			int64_t ns = (int64_t)(stamp->elapsed - stamp[-1].elapsed);

			if (stamp[-1].site != STAMP_ESTIMATED)
				add_slice(stamp->site, ns);
			else if (ns >= STALL_MIN_NS)
				add_stall(stamp->site, ns);
		}
		if (code > CODE_MARK) {
			*opening = (struct opening){ code - 1, stamp->depth + 1, i };
		} else if (code == CODE_EXIT && opening->site == stamp->site &&
			   opening->depth == stamp->depth && opening->stamp < i) {
			add_time(stamp->site,
				 (int64_t)(stamp->elapsed - stamps[opening->stamp].elapsed) -
					 (int64_t)(i - opening->stamp) * event_ps / 1000,
				 true);
			opening->site = 0;
		} else if (code == CODE_EXIT && stamp->depth <= encoder->head.depth) {
			add_time(stamp->site, (int64_t)stamp->elapsed, false);
		}
	}
	for (size_t at = thread->depth; at && thread->depth - at < LEVELS; at--) {
		const struct open_frame *frame = &frames_of(thread)[at];

		adapt.openings[at % LEVELS].site = 0;
		add_time(record_site(frame->record),
			 (int64_t)(encoder->head.end - max_u64(frame->time, encoder->head.start)),
			 false);
	}
}

// Whether a trigger names @function, with a limit so short that the watcher may miss the stall.
static bool trigger_needs_stamps(const struct function *function)
{
	const struct trigger_list *list = &policy_triggers()->list;
	uint32_t bits = function_triggers(function);

	for (size_t i = 0; i < list->count; i++)
		if (bits >> i & 1 && list->items[i].longer_ns < STALL_FOUND_NS)
			return true;
	return false;
}

static bool may_unstamp(const struct function *function)
{
	return function && !adapt.times_all && function_has_bare_form(function) &&
	       !trigger_needs_stamps(function);
}

bool adapt_times_all(void)
{
	return adapt.times_all;
}

void adapt_set_times_all(bool times_all)
{
	adapt.times_all = times_all;
	adapt.round_ends_ns = 0;
}

void adapt_restamp(void)
{
	for (struct function *function = function_list(); function; function = function->next)
		if (function->unstamped && !may_unstamp(function))
			function->unstamped = false;
}

// Return: whether its function has changed.
static bool judge(uint32_t site, struct usage *usage)
{
	struct function *function = function_of_site(site);
	bool unstamps = usage->verdict == UNJUDGED
				? usage->unstamped
				: usage->verdict == TINY && may_unstamp(function);
	bool is_first = unstamps && !usage->was_unstamped;
	uint32_t weight = usage->weight;

	if (usage->slices >= WEIGHT_SLICES) {
		int64_t ps = 1000 * usage->slice_ns / usage->slices - (int64_t)cost_of_event_ps();

		weight = (uint32_t)((ps > 0 ? (uint64_t)ps : 0) + cost_of_bare_event_ps());
	}

	bool is_news = unstamps != usage->unstamped || 2 * weight > 3 * usage->weight ||
		       3 * weight < 2 * usage->weight;

	if (is_first ||
	    (is_news && (usage->entries < ENTRIES_FREE || adapt.round > 2 * usage->logged_in))) {
		usage->weight = weight;
		usage->unstamped = unstamps;
		usage->was_unstamped |= unstamps;
		log_usage(site, usage);
	}
	usage->is_due = false;
	if (usage->verdict == HAS_SLOW_PATH)
		return function && atomic_exchange(&function->unstamped, false);
	return unstamps && usage->verdict == TINY && !atomic_exchange(&function->unstamped, true);
}

void adapt_end_pass(uint64_t now_ns)
{
	bool ends_round = adapt.is_on && now_ns >= adapt.round_ends_ns, changed = false;

	if (!adapt.is_on || (!adapt.due && !ends_round) || !registry_trylock())
		return;
	for (struct usage *usage; adapt.due; adapt.due = usage->next_due) {
		usage = sparse_find(&adapt.usage, adapt.due, sizeof(*usage));
		changed |= judge(adapt.due, usage);
	}
	if (ends_round) {
		adapt.round++;
		adapt.round_ends_ns = now_ns + ROUND_NS;
		for (struct function *function = function_list(); function;
		     function = function->next)
			changed |= atomic_exchange(&function->unstamped, false);
	}
	if (changed)
		functions_refresh();
	registry_unlock();
}
