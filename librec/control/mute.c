#include "control/mute.h"

#include "common/encode/calls.h"
#include "control/cost.h"
#include "patch/hook_site.h"
#include "recording/message.h"
#include "recording/recording.h"
#include "recording/registry.h"

// Hot is this many calls within the window.
#define HOT_CALLS 1000
#define HOT_WINDOW_NS 100000000
// Of the frames that are open all through a chunk, only so many are looked at.
#define FRAMES_MAX 1024
#define PENDING_MAX 4096

// For each site, since `since_ns`.
struct usage {
	uint64_t since_ns, ns;
	uint32_t calls;
	bool settled; // muted, on its way there, or no function
};

// Set under the registry's lock, and the flusher's own once limit_ns is not 0.
static struct {
	_Atomic uint64_t limit_ns; // 0 if nothing is to be muted
	struct buffer usage;
	uint32_t chosen[PENDING_MAX]; // sites
	_Atomic size_t chosen_count;  // the flusher looks at it before the recording opens
	struct chunk_calls calls;
	// Stored under the registry's lock:
	_Atomic uint64_t wanted_ns; // the limit as it was set, which a child goes on with
	_Atomic uint64_t count;     // of the functions that are muted
	atomic_bool is_stale;       // `usage` and `chosen` go by earlier settings
} mute;

static void log_muted(uint32_t site)
{
	registry_add_change(&(struct change_entry){ .kind = CHANGE_MUTE, .site = site });
}

static void inherit_muting(void)
{
	for (const struct function *function = function_list(); function;
	     function = function->next) {
		if (function->muted)
			log_muted(function->site);
	}
}

void mute_start(const struct settings *settings, enum clock_kind clock, bool forked)
{
	bool timed = clock != CLOCK_KIND_LOGICAL;

	// A fork may have caught the flusher growing these, so the child leaves them alone.
	if (!forked) {
		buffer_deinit(&mute.usage);
		chunk_calls_deinit(&mute.calls);
		mute.wanted_ns = timed ? settings->mute_ns : 0;
		mute.count = 0;
	}
	mute.calls = (struct chunk_calls){ 0 };
	mute.usage = (struct buffer){ 0 };
	mute.chosen_count = 0;
	if (forked)
		inherit_muting();
	if (!timed && settings->mute_ns && !forked)
		message("REC_MUTE needs times, so nothing is muted under REC_CLOCK=logical");
	// ORDER(mute_start:A), pairs with mute_observe:A.
	atomic_store(&mute.limit_ns, mute.wanted_ns);
}

static void unmute(bool all)
{
	for (struct function *function = function_list(); function; function = function->next) {
		if (!function->muted || !(all || function_triggers(function)))
			continue;
		function_unmute(function);
		mute.count--;
		registry_add_change(
			&(struct change_entry){ .kind = CHANGE_UNMUTE, .site = function->site });
	}
	mute.is_stale = true;
}

void mute_set_limit(uint64_t limit_ns)
{
	unmute(limit_ns < mute.wanted_ns);
	mute.wanted_ns = limit_ns;
	// ORDER(mute_start:A), as above.
	atomic_store(&mute.limit_ns, limit_ns);
}

void mute_spare_triggers(void)
{
	unmute(false);
}

uint64_t mute_limit_ns(void)
{
	return mute.wanted_ns;
}

uint64_t mute_count(void)
{
	return mute.count;
}

void mute_stop(void)
{
	atomic_store(&mute.limit_ns, 0);
}

static struct usage *usage_of(uint32_t site)
{
	size_t size = (site + 1) * sizeof(struct usage);

	if (unlikely(size > mute.usage.size)) {
		if (site >= SITE_MAX || !buffer_reserve(&mute.usage, size - mute.usage.size))
			return NULL;
		mute.usage.size = size;
	}
	return (struct usage *)mute.usage.data + site;
}

static void judge_usage(struct usage *usage, uint32_t site, const struct chunk_head *head)
{
	if (head->start - usage->since_ns < HOT_WINDOW_NS &&
	    usage->ns / usage->calls < mute.limit_ns && mute.chosen_count < PENDING_MAX) {
		mute.chosen[mute.chosen_count++] = site;
		usage->settled = true;
	}
	usage->since_ns = head->start;
	usage->ns = usage->calls = 0;
}

static void add_usage(uint32_t site, uint64_t ns, uint32_t calls, const struct chunk_head *head)
{
	struct usage *usage = usage_of(site);

	if (!usage || usage->settled)
		return;
	if (!usage->calls)
		usage->since_ns = head->start;
	usage->ns += ns;
	usage->calls += calls;
	if (usage->calls == HOT_CALLS)
		judge_usage(usage, site, head);
}

// A call's time is taken without the cost of the probes inside it. Calls that outlast the chunk
// count as well, or a function that is mostly quick would pass for tiny.
void mute_observe(const struct encoder *encoder, const struct thread_encoder *thread)
{
	const struct chunk_head *head = &encoder->head;
	uint64_t event_ns = cost_of_event_ps() / 1000;

	// ORDER(mute_observe:A), pairs with mute_start:A.
	if (!atomic_load(&mute.limit_ns))
		return;

	chunk_calls_begin(&mute.calls, encoder);
	for (struct chunk_call call; chunk_calls_next(&mute.calls, &call);) {
		uint64_t ns = call.end - call.start;

		if (call.id >= head->first_id)
			add_usage(call.site, ns - min_u64(ns, call.steps * event_ns), call.is_whole,
				  head);
	}
	for (size_t at = head->kept; at && head->kept - at < FRAMES_MAX; at--)
		add_usage(record_site(frames_of(thread)[at].record), head->end - head->start, 0,
			  head);
}

// A subtree rule or a trigger depends on the calls of its function, so that is left alone.
void mute_end_pass(void)
{
	// Until its recording opens, a child has what its parent's flusher was in the middle of.
	if ((!mute.chosen_count && !(mute.limit_ns && mute.is_stale)) || !recording_get() ||
	    !registry_trylock())
		return;
	if (atomic_exchange(&mute.is_stale, false)) {
		buffer_deinit(&mute.usage);
		mute.chosen_count = 0;
	}
	while (mute.chosen_count) {
		struct function *function = function_of_site(mute.chosen[--mute.chosen_count]);

		if (function && !function->muted && !function->verdict.root &&
		    !function_triggers(function)) {
			mute.count++;
			log_muted(function->site);
			function_mute(function);
		}
	}
	functions_refresh();
	registry_unlock();
}
