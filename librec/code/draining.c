#include "code/draining.h"

#include "code/function.h"
#include "recording/registry.h"

// Changed under the registry's lock, so a forked child's copy is whole.
static struct function *_Atomic closing;
static atomic_bool due;
static atomic_bool noting;    // the pass began with some function being watched
static atomic_bool seen_jump; // which any function's exit may have to end

void closing_begin(struct function *function)
{
	// The pass that is under way may have been through some rings already.
	function->watched = false;
	due = true;
	if (function->closing)
		return;
	function->closing = true;
	function->next_closing = closing;
	closing = function;
}

void closing_cancel_all(void)
{
	for (; closing; closing = closing->next_closing)
		closing->closing = false;
	due = false;
}

bool closing_is_due(void)
{
	return due;
}

void closing_note_frames(const struct stream *stream)
{
	for (size_t at = 1; noting && at <= stream->depth; at++) {
		const struct open_frame *frame = &stream_frames(stream)[at];
		struct function *function = function_of_site(record_site(frame->record));

		if (frame_is_tail_calling(frame))
			seen_jump = true;
		if (function)
			function->seen_open = true;
	}
}

// One that has been switched on may still hold exits from when it was a relay.
static bool is_needed(const struct function *function)
{
	return function->seen_open || seen_jump ||
	       (function->held_exits && function_is_on(function));
}

void closing_end_pass(bool drained)
{
	struct function *function, *kept = NULL;
	bool finished = false;

	if (!closing || (!due && !drained) || !registry_trylock())
		return;
	due = false;
	while ((function = closing)) {
		closing = function->next_closing;
		if (drained && function->watched && !is_needed(function)) {
			function->closing = false;
			finished = true;
			continue;
		}
		if (!drained || !function->watched)
			due = true;
		function->watched = true;
		function->seen_open = false;
		function->next_closing = kept;
		kept = function;
	}
	closing = kept;
	noting = kept;
	seen_jump = false;
	if (finished)
		functions_refresh();
	registry_unlock();
}
