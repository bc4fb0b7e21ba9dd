#include "code/draining.h"

#include "code/function.h"
#include "recording/registry.h"

// Changed under the registry's lock, so a forked child's copy is whole.
static struct function *_Atomic draining;
static atomic_bool due;
static atomic_bool noting;    // the pass began with some function being watched
static atomic_bool seen_jump; // which any function's exit may have to end

void draining_begin(struct function *function)
{
	// The pass that is under way may have been through some rings already.
	function->watched = false;
	due = true;
	if (function->draining)
		return;
	function->draining = true;
	function->next_draining = draining;
	draining = function;
}

void draining_cancel_all(void)
{
	for (; draining; draining = draining->next_draining)
		draining->draining = false;
	due = false;
}

bool draining_is_due(void)
{
	return due;
}

void draining_note_frames(const struct thread_encoder *thread)
{
	for (size_t at = 1; noting && at <= thread->depth; at++) {
		const struct open_frame *frame = &frames_of(thread)[at];
		struct function *function = function_of_site(record_site(frame->record));

		if (frame_is_tail_calling(frame))
			seen_jump = true;
		if (function)
			function->seen_open = true;
	}
}

// One that has been switched on may still hold exits from when it was a tail target.
static bool is_needed(const struct function *function)
{
	return function->seen_open || seen_jump ||
	       (function->held_exits && function_is_on(function));
}

void draining_end_pass(bool drained)
{
	struct function *function, *kept = NULL;
	bool finished = false;

	if (!draining || (!due && !drained) || !registry_trylock())
		return;
	due = false;
	while ((function = draining)) {
		draining = function->next_draining;
		if (drained && function->watched && !is_needed(function)) {
			function->draining = false;
			finished = true;
			continue;
		}
		if (!drained || !function->watched)
			due = true;
		function->watched = true;
		function->seen_open = false;
		function->next_draining = kept;
		kept = function;
	}
	draining = kept;
	noting = kept;
	seen_jump = false;
	if (finished)
		functions_refresh();
	registry_unlock();
}
