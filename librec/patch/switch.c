#include "patch/switch.h"

#include "code/arch.h"
#include "common/base/file.h"
#include "patch/patch.h"

#define OP_NOP 0x90

static bool has_thunk(const struct module *module, const struct listed_call *call)
{
	return module->thunks && call->size == THUNK_JUMP_SIZE;
}

static void flip(const struct module *module, bool on)
{
	for (size_t i = 0; i < module_call_count(module); i++) {
		const struct listed_call *call = module_call(module, i);
		bool is_direct = call->size == THUNK_JUMP_SIZE;
		uint8_t when_off = is_direct ? OP_TEST_EAX : OP_TEST_MEMORY;
		uint8_t when_on = has_thunk(module, call) ? OP_JUMP
				  : is_direct             ? OP_CALL
							  : OP_INDIRECT;

		patch_byte(module_call_end(module, call) - call->size, on ? when_off : when_on,
			   on ? when_on : when_off);
	}
}

// A debugger cannot step through code that it has no symbols for.
static bool is_under_debugger(void)
{
	static const char not_traced[] = "\nTracerPid:\t0\n";
	AUTO_BUFFER struct buffer status = { 0 };

	return !file_slurp("/proc/self/status", &status) &&
	       !memmem(status.data, status.size, not_traced, strlen(not_traced));
}

// The hook sites are off, so any bytes will do for their distances until they are on again.
static void aim_at_thunks(const struct module *module)
{
	patch_synchronize();
	for (size_t i = 0; i < module_call_count(module); i++) {
		const struct listed_call *call = module_call(module, i);
		uint8_t *end = module_call_end(module, call);
		int32_t distance = (int32_t)(module->thunks->code + i * THUNK_SIZE - end);

		if (has_thunk(module, call))
			memcpy(end - sizeof(distance), &distance, sizeof(distance));
	}
	patch_synchronize();
}

static void mend_naked_functions(const struct module *module)
{
	for (size_t i = 0; i < module_call_count(module); i++) {
		const struct listed_call *call = module_call(module, i);
		uint8_t *start = arch_naked_prologue(module, call);

		if (start)
			memset(start, OP_NOP, (size_t)(module_call_end(module, call) - start));
	}
}

static bool open_code(const struct module *module)
{
	return patch_begin(module, module->start, module->start + module->size);
}

void switch_prepare(struct module *module, bool on, enum thunk_form form)
{
	if (!patch_possible())
		return;
	// Trampolines come with their list, and have no hooks to fall back on.
	if (!module->origin)
		arch_list_calls(module);
	if (!module->calls.size || module->calls.failed || !open_code(module)) {
		buffer_deinit(&module->calls);
		return;
	}
	flip(module, false);
	if ((module->origin || !is_under_debugger()) && thunks_reserve(module))
		aim_at_thunks(module);
	mend_naked_functions(module);
	module->is_off = !on || (module->thunks && !thunks_write(module, form));
	if (!module->is_off)
		flip(module, true);
	patch_end();
}

size_t switch_all_on(enum thunk_form form)
{
	size_t left = 0;

	for (struct module *module = module_list(); module; module = module->next) {
		if (!module->pinned || !module->is_off)
			continue;
		if ((module->thunks && !thunks_write(module, form)) || !open_code(module)) {
			left += module_call_count(module);
			continue;
		}
		flip(module, true);
		patch_end();
		patch_synchronize();
		module->is_off = false;
	}
	return left;
}

void switch_all_off(void)
{
	for (struct module *module = module_list(); module; module = module->next) {
		if (!module->pinned || module->is_off || !module->calls.size || !patch_possible() ||
		    !open_code(module))
			continue;
		patch_forget(module);
		flip(module, false);
		patch_end();
		module->is_off = true;
	}
}
