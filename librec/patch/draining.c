#include "patch/draining.h"

#include "common/encode/match.h"
#include "patch/hook_site.h"
#include "recording/registry.h"

static atomic_bool noting;    // the pass began with some function being watched
static atomic_bool seen_jump; // which any function's exit may have to end

bool draining_is_due(void)
{
	return draining_due;
}

void draining_note_frames(const struct thread_encoder *thread)
{
	for (size_t at = 1; noting && at <= thread->depth; at++) {
		const struct open_frame *frame = &frames_of(thread)[at];
		struct function *function = function_of_site(record_site(frame->record));

		if (frame_state(frame) == FRAME_TAIL_CALLING)
			seen_jump = true;
		if (function)
			function->seen_open = true;
	}
}

void draining_end_pass(bool emptied)
{
	struct function *function, *kept = NULL;
	bool finished = false;

	if (!draining_functions || (!draining_due && !emptied) || !registry_trylock())
		return;
	draining_due = false;
	while ((function = draining_functions)) {
		draining_functions = function->next_draining;
		if (emptied && function->watched && !function->seen_open && !seen_jump) {
			function->draining = false;
			finished = true;
			continue;
		}
		if (!emptied || !function->watched)
			draining_due = true;
		function->watched = true;
		function->seen_open = false;
		function->next_draining = kept;
		kept = function;
	}
	draining_functions = kept;
	noting = kept;
	seen_jump = false;
	if (finished)
		functions_refresh();
	registry_unlock();
}
