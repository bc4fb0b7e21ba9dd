#include "patch/trampoline.h"

#include <sys/mman.h>
#include <unistd.h>

#include "code/loads.h"
#include "code/return_stub.h"
#include "common/plan/request.h"
#include "patch/hook_site.h"
#include "patch/patch.h"
#include "recording/recording.h"
#include "recording/registry.h"

// After the trampolines comes a far jump for each kind of site.
#define FAR_JUMP "\xff\x25\x02\0\0\0\xcc\xcc"
#define FAR_JUMP_SIZE 16
#define JUMP_TO_ITSELF 0xfeeb

const void *const *trampoline_entries;
atomic_bool trampolines_matter;

static struct trampolines *all;

struct trampolines *trampolines_list(void)
{
	return all;
}

static void log_plan(struct trampolines *trampolines)
{
	const struct recording *recording = recording_get();
	const struct plan *plan = &trampolines->plan;
	struct plan_entry entry = { .refusal = text_of(trampolines->failure) };

	if (!trampolines->failure)
		entry = (struct plan_entry){ 0, plan->head.functions, plan->head.imports,
					     plan->skipped, plan->refusal };
	if (!entry.functions && !entry.imports && !entry.skipped.size && !entry.refusal.size)
		return;
	trampolines_matter = true;
	// A plug-in may be loaded again and again.
	if (!recording || (trampolines->logged_in == recording->number &&
			   trampolines->logged_failure == trampolines->failure))
		return;
	trampolines->logged_in = recording->number;
	trampolines->logged_failure = trampolines->failure;
	// Nobody chose the C library or the loader, so that they got no plan is not about them.
	if (plan->patch_count || module_role_of(trampolines->origin->path) != MODULE_DIVERTED)
		entry.module = module_id(trampolines->origin);
	registry_add_plan(&entry);
}

void trampolines_log(void)
{
	// Each recording lists the functions of earlier ones too. An empty plan says that they are
	// idle.
	for (struct trampolines *each = all; each; each = each->next)
		if (!each->in_use && each->plan.head.functions && each->origin->id)
			registry_add_plan(&(struct plan_entry){ .module = each->origin->id });
	for (struct trampolines *each = all; each; each = each->next)
		if (each->in_use)
			log_plan(each);
}

static void release_code(struct trampolines *trampolines)
{
	if (trampolines->segment.p_memsz)
		munmap((void *)trampolines->module->start, trampolines->segment.p_memsz);
	trampolines->segment.p_memsz = 0;
}

void trampolines_sweep(void)
{
	for (struct trampolines *each = all; each; each = each->next) {
		if (each->module->retired)
			release_code(each);
		if (!each->origin->retired)
			continue;
		buffer_deinit(&each->bytes);
		each->plan = (struct plan){ .head = each->plan.head };
		each->in_use = each->is_patched = false;
		each->origin->loads = NULL;
	}
}

static void add_to_distance(uint8_t *place, uint32_t more)
{
	uint32_t distance;

	memcpy(&distance, place, sizeof(distance));
	distance += more;
	memcpy(place, &distance, sizeof(distance));
}

static void write_code(const struct trampolines *trampolines, uint8_t *code, size_t far_jumps)
{
	const struct plan *plan = &trampolines->plan;

	memcpy(code, plan->code.data, plan->code.size);
	for (size_t i = 0; i < plan->fixup_count; i++)
		add_to_distance(code + plan->fixups[i],
				(uint32_t)(trampolines->origin->bias - (uintptr_t)code));
	for (size_t kind = PLAN_LANDING; kind < PLAN_SITE_KINDS; kind++) {
		uint8_t *jump = code + far_jumps + kind * FAR_JUMP_SIZE;

		memcpy(jump, FAR_JUMP, sizeof(FAR_JUMP) - 1);
		memcpy(jump + sizeof(FAR_JUMP) - 1, &trampoline_entries[kind], sizeof(void *));
	}
	for (const struct plan_site *site = plan->sites; site < plan->sites + plan->site_count;
	     site++) {
		bool replaces = site->kind == PLAN_DIVERT_VFORK ||
				site->kind == PLAN_DIVERT_BACKTRACE ||
				plan_diverts_lock(site->kind);

		if (site->kind < PLAN_LANDING) {
			struct listed_call call = { site->offset, PLAN_JUMP_SIZE,
						    site->kind == PLAN_EXIT ? HOOK_EXIT
									    : HOOK_ENTER,
						    site->function };

			buffer_put(&trampolines->module->calls, &call, sizeof(call));
			continue;
		}
		code[site->offset] = replaces ? OP_JUMP : OP_CALL;
		add_to_distance(code + site->offset + 1,
				(uint32_t)(far_jumps + (size_t)site->kind * FAR_JUMP_SIZE -
					   site->offset - PLAN_JUMP_SIZE));
	}
}

// Return: why not, or NULL.
static const char *build(struct trampolines *trampolines)
{
	struct module *module = trampolines->module;
	size_t far_jumps = round_up(trampolines->plan.code.size, FAR_JUMP_SIZE);
	size_t size = round_up(far_jumps + (size_t)PLAN_SITE_KINDS * FAR_JUMP_SIZE,
			       (size_t)getpagesize());
	uint8_t *code = thunks_map_near(trampolines->origin, size, true);

	if (!code)
		return "there is no free address space near it";
	trampolines->segment =
		(Elf64_Phdr){ .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_memsz = size };
	patch_forget(module);
	if (!module_place(module,
			  &(struct image){ (uintptr_t)code, &trampolines->segment, 1, "" }) ||
	    mprotect(code, size, PROT_READ | PROT_WRITE))
		return "there is no memory for its trampolines";
	write_code(trampolines, code, far_jumps);
	if (mprotect(code, size, PROT_READ | PROT_EXEC))
		return "the system forbids making code";

	bool has_hook_sites = module->calls.size;

	functions_open(module);
	return has_hook_sites && !module->thunks ? "there is no memory for its thunks" : NULL;
}

static uint8_t *place_of(const struct trampolines *trampolines, const struct plan_patch *patch)
{
	return (uint8_t *)(trampolines->origin->bias + patch->address);
}

static bool code_is_as_planned(const struct trampolines *trampolines)
{
	const struct plan *plan = &trampolines->plan;

	for (size_t i = 0; i < plan->patch_count; i++) {
		const struct plan_patch *patch = &plan->patches[i];
		uintptr_t place = (uintptr_t)place_of(trampolines, patch);
		struct text code = image_bytes(&trampolines->origin->image, place);

		if (!module_holds_code(trampolines->origin, place) ||
		    !text_equal(text_slice(code, 0, patch->size),
				(struct text){ (const char *)patch->original, patch->size }))
			return false;
	}
	return true;
}

static const char *find_obstacle(const struct trampolines *trampolines)
{
	if (!patch_possible())
		return "patching is off (REC_PATCH=off), or the system refuses it";
	if (return_has_shadow_stack())
		return "the process has a shadow stack, which glibc.cpu.x86_shstk=off turns off";
	if (!code_is_as_planned(trampolines))
		return "its code in memory differs from its file, as with a debugger's breakpoint";
	return NULL;
}

// Thunks never change, so those of another clock would be slow.
static bool can_serve(const struct trampolines *known, const struct module *origin, uint32_t crc)
{
	const struct thunk_area *thunks = known->module->thunks;

	return known->origin == origin && known->plan.head.crc == crc &&
	       (!thunks || !thunks->is_written || thunks->form == THUNK_NOTHING ||
		thunks->form == cells_thunk_form());
}

static struct trampolines *find_or_add(struct module *origin, uint32_t crc)
{
	struct trampolines *found = all;

	while (found && !can_serve(found, origin, crc))
		found = found->next;
	if (found)
		return found;
	found = code_alloc(sizeof(*found));
	if (!found || !(found->module = module_add_trampolines(origin)))
		return NULL;
	found->origin = origin;
	found->next = all;
	return all = found;
}

struct trampolines *trampolines_get(struct module *origin, struct buffer *bytes,
				    const char *failure)
{
	struct plan plan = { 0 };

	if (!failure && !plan_open(&plan, buffer_text(bytes))) {
		plan = (struct plan){ 0 };
		failure = "its plan is damaged, or is from another version of rectrace";
	}
	trampolines_sweep();

	struct trampolines *trampolines = find_or_add(origin, plan.head.crc);

	if (!trampolines)
		return NULL;
	buffer_deinit(&trampolines->bytes);
	trampolines->bytes = *bytes;
	*bytes = (struct buffer){ 0 };
	trampolines->plan = plan;
	trampolines->in_use = true;
	if (!trampolines->loads)
		trampolines->loads = module_loads_create(plan.captures);
	if (!failure && plan.patch_count && !(failure = find_obstacle(trampolines)) &&
	    trampolines->module->retired && (failure = build(trampolines)))
		module_retire(trampolines->module);
	trampolines->failure = failure;
	origin->loads = trampolines->loads;
	origin->has_trampolines = trampolines_are_ready(trampolines);
	// Names are read now, while the file is known to be there.
	if (!failure && (plan.head.functions || plan.head.imports))
		module_read_file(origin);
	log_plan(trampolines);
	return trampolines;
}

bool trampolines_are_ready(const struct trampolines *trampolines)
{
	return trampolines->in_use && !trampolines->failure && trampolines->plan.patch_count;
}

static bool open_origin(const struct trampolines *trampolines)
{
	const struct plan *plan = &trampolines->plan;
	const struct plan_patch *last = &plan->patches[plan->patch_count - 1];

	return patch_begin(trampolines->origin, (uintptr_t)place_of(trampolines, plan->patches),
			   (uintptr_t)place_of(trampolines, last) + last->size);
}

// The program may have a memcpy() and a memcmp() of its own, which may be half patched.
static void copy_code(volatile uint8_t *place, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		place[i] = bytes[i];
}

static bool code_differs(const volatile uint8_t *place, const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (place[i] != bytes[i])
			return true;
	return false;
}

void trampolines_patch(struct trampolines *trampolines)
{
	const struct plan *plan = &trampolines->plan;

	if (!trampolines_are_ready(trampolines) || trampolines->is_patched)
		return;
	if (!open_origin(trampolines)) {
		trampolines->failure = "the system forbids writing to code";
		trampolines->origin->has_trampolines = false;
		log_plan(trampolines);
		return;
	}
	for (size_t i = 0; i < plan->patch_count; i++) {
		const struct plan_patch *patch = &plan->patches[i];
		uint8_t bytes[PLAN_PATCH_MAX];

		plan_patch_bytes(patch, trampolines->origin->bias, trampolines->module->start,
				 bytes);
		copy_code(place_of(trampolines, patch), bytes, patch->size);
	}
	patch_end();
	trampolines->is_patched = true;
}

// One store, even if @place is odd.
static void put_two_bytes(uint8_t *place, uint16_t bytes)
{
	typedef uint16_t unaligned __attribute__((aligned(1), may_alias));

	*(volatile unaligned *)place = bytes;
}

// A thread that comes to a patch meanwhile spins at its first two bytes, until the rest is whole.
void trampolines_unpatch(struct trampolines *trampolines)
{
	const struct plan *plan = &trampolines->plan;
	const struct plan_patch *patch, *end = plan->patches + plan->patch_count;

	trampolines->in_use = false;
	trampolines->origin->loads = NULL;
	if (!trampolines->is_patched || !open_origin(trampolines))
		return;
	for (patch = plan->patches; patch < end; patch++)
		if (code_differs(place_of(trampolines, patch), patch->original, patch->size))
			put_two_bytes(place_of(trampolines, patch), JUMP_TO_ITSELF);
	patch_synchronize();
	for (patch = plan->patches; patch < end; patch++)
		copy_code(place_of(trampolines, patch) + 2, patch->original + 2, patch->size - 2u);
	patch_synchronize();
	for (patch = plan->patches; patch < end; patch++)
		put_two_bytes(place_of(trampolines, patch),
			      (uint16_t)(patch->original[0] | patch->original[1] << 8));
	patch_end();
	patch_synchronize();
	trampolines->is_patched = false;
}
