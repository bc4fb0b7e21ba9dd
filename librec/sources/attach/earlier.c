#include "sources/attach/earlier.h"

#include "code/jump.h"
#include "emit/put.h"
#include "policy/subtree.h"
#include "thread/attach.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"

// The last hook site that has been passed, if the code ran straight to @address; or NULL.
static const struct listed_call *hook_before(const struct module *module, uintptr_t address)
{
	size_t low = 0, high = module_call_count(module);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if ((uintptr_t)module_call_end(module, module_call(module, middle)) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? module_call(module, low - 1) : NULL;
}

static bool has_yet_to_enter(const struct module *module, uintptr_t start, uintptr_t address)
{
	return address == start ||
	       text_equal(text_slice(image_bytes(&module->image, start), 0, address - start),
			  text_of(ENDBR64));
}

// The one with a hook at its very start, as GCC's and a plan's have; or NULL.
static struct function *hooked_at(const struct module *module, uintptr_t start)
{
	struct function *function = jump_get_target(start);

	return function && jump_is_traced(function) && function->module == module &&
			       !function->is_import
		       ? function
		       : NULL;
}

// Return: the traced function that a frame at @address is in, if its enter is past and its exit is
// still to come; or NULL.
static struct function *open_function_at(uintptr_t address)
{
	struct module *module = module_find_pinned(address);

	if (!module || module->origin || !(module->file_read || module->calls.size))
		return NULL;
	module_read_file(module);

	const struct symbol *symbol = symtab_find(&module->symtab, address - module->bias);
	uintptr_t start = symbol ? module->bias + symbol->address
				 : image_function_start(&module->image, address);
	const struct listed_call *hook = hook_before(module, address);
	uintptr_t hook_end = hook ? (uintptr_t)module_call_end(module, hook) : 0;

	if (!start || (hook_end == address && hook->hook & 1))
		return NULL;
	if (hook_end > start && hook->hook >= HOOK_PORTABLE_ENTER)
		return function_get(module, start, true);

	struct function *function = hooked_at(module, start);

	if (function)
		return has_yet_to_enter(module, start, address) ? NULL : function;
	// It may be a cold part.
	return symbol ? hooked_at(module,
				  module->bias + symtab_origin(&module->symtab, symbol)->address)
		      : NULL;
}

static struct flow *flow_of(const struct attach_thread *thread)
{
	struct flow *flow = (struct flow *)thread->flow;

	if (flow == &no_flow)
		return thread_reserve((uint32_t)thread->tid);
	// The frames of a task cannot be told from those of the thread that runs it.
	return flow && !flow->handle ? flow : NULL;
}

// Return: its enter, or 0 if it is not recorded. Sampling begins with the calls that come later.
static uint64_t judge(struct function *function, uintptr_t slot, uintptr_t caller)
{
	struct verdict verdict = function->verdict;

	verdict.samples = false;
	if (verdict.root)
		subtree_enter(verdict, function->site, slot, false);
	if (function->forced_off || !subtree_shows(verdict))
		return 0;

	uint32_t site =
		sites_by_caller && caller ? function_get_site(function, caller) : function->site;

	return record_make(record_word(site, RECORD_FUNCTION), (uint32_t)slot);
}

uint32_t earlier_enter(const struct attach_thread *thread, size_t frame_count)
{
	static uint64_t enters[ATTACH_FRAMES_MAX];
	uint64_t *end = enters + ARRAY_SIZE(enters), *first = end;
	struct flow *flow = NULL;
	char name[sizeof(thread->name) + 1] = "";

	for (size_t i = min_u64(frame_count, ARRAY_SIZE(enters)); i--;) {
		const struct attach_frame *frame = &thread->frames[i];
		struct function *function = open_function_at(frame->address);

		if (!function)
			continue;
		if (!flow && !(flow = flow_of(thread)))
			return 0;
		self.flow = flow;

		uint64_t enter = judge(function, frame->slot,
				       i + 1 < frame_count ? frame[1].address + 1 : 0);

		if (enter)
			*--first = enter;
	}
	memcpy(name, thread->name, sizeof(thread->name));
	if (first < end)
		put_earlier(
			thread->tid, name,
			(struct text){ (const char *)first, (size_t)(end - first) * sizeof(*end) });

	uint32_t view = self.view;

	self.flow = (struct flow *)&no_flow;
	self.view = VIEW_OUTSIDE;
	return view;
}
