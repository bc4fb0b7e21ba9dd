#include "sources/planned/instrument.h"

#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "code/jump.h"
#include "code/return_stub.h"
#include "common/base/file.h"
#include "common/plan/request.h"
#include "control/apply.h"
#include "lifecycle/configure.h"
#include "lifecycle/lifecycle.h"
#include "patch/hook_site.h"
#include "patch/patch.h"
#include "recording/registry.h"
#include "sources/hooks/announce.h"
#include "sources/planned/client.h"
#include "sources/planned/divert.h"
#include "thread/guard.h"

static struct rec_agent_ agent;

// Under the registry's lock.
static struct {
	bool is_on, has_unpinned;
	uint64_t number; // of this instrumenting, from 1
	char planner[PLANNER_NAME_MAX];
} state;

// So many of the loader's modules may have been running for a while, without having been seen.
// Under the loader's lock.
static size_t unseen_count;

// Return: the module of @image, if it has yet to be asked about.
static struct module *claim(const struct image *image)
{
	struct module *module = state.is_on ? module_get_loaded(image) : NULL;

	if (!module)
		return NULL;
	if (module->pinned_by_loader || (!module->pinned && !module->is_closed))
		module->pinned = module->pinned_by_loader = true;
	if (module->asked_in == state.number)
		return NULL;
	module->asked_in = state.number;
	return module;
}

static void prepare(const struct image *image, bool may_be_running)
{
	AUTO_BUFFER struct buffer plan = { 0 };

	if (image_segment(image, getauxval(AT_SYSINFO_EHDR)) || !registry_lock_unless_stuck())
		return;

	struct module *module = claim(image);

	registry_unlock();
	if (!module)
		return;

	const char *failure = client_get_plan(state.planner, image, module->path, &plan);

	if (!failure && !plan.size)
		return;
	if (!failure && may_be_running)
		failure = "it was loaded from inside librec, as by a fork handler";
	registry_lock();

	const struct trampolines *trampolines =
		state.is_on ? trampolines_get(module, &plan, failure) : NULL;

	if (trampolines)
		divert_adopt(trampolines);
	registry_unlock();
}

void instrument_prepare(const struct image *image)
{
	prepare(image, false);
}

void instrument_patch(void)
{
	if (!registry_lock_unless_stuck())
		return;
	for (struct trampolines *each = trampolines_list(); each; each = each->next)
		trampolines_patch(each);
	patch_synchronize();
	if (state.has_unpinned && control_is_running())
		functions_check_imports();
	state.has_unpinned = false;
	registry_unlock();
}

static int list_image(struct dl_phdr_info *info, size_t size, void *images)
{
	struct image image = image_of(info);

	(void)size;
	buffer_put(images, &image, sizeof(image));
	return 0;
}

// They are listed first, since the loader's lock must not be held while taking the registry's.
static void instrument_new_modules(void)
{
	AUTO_BUFFER struct buffer images = { 0 };
	struct image image;

	dl_iterate_phdr(list_image, &images);
	for (size_t i = 0; table_get(buffer_text(&images), i, &image, sizeof(image)); i++)
		prepare(&image, i < unseen_count);
	unseen_count = 0;
	instrument_patch();
}

static void unpin_modules(void)
{
	for (struct module *module = module_list(); module; module = module->next)
		if (module->pinned_by_loader)
			module->pinned = false;
	state.has_unpinned = true;
	functions_close();
}

static void start_if_needed(void)
{
	if (!hooks_awake && trampolines_matter)
		lifecycle_settle();
}

static void retire_unloaded(void)
{
	// Another copy of one that miss_change() has closed may lie in its place.
	for (struct module *module = module_list(); module; module = module->next)
		if (module->pinned_by_loader && module->is_closed)
			module_retire(module);
	modules_retire_unloaded();
	trampolines_sweep();
}

static int count_image(struct dl_phdr_info *info, size_t size, void *unused)
{
	(void)info, (void)size, (void)unused;
	unseen_count++;
	return 0;
}

// For a thread that cannot have the registry's lock, as in a fork handler that is older than ours.
static void miss_change(void)
{
	if (agent.loader->r_state != RT_CONSISTENT)
		return;
	modules_close_unloaded();
	functions_close();
	unseen_count = 0;
	dl_iterate_phdr(count_image, NULL);
}

// The loader does not say which modules it is about to unload, so none stays pinned meanwhile. One
// that it has just loaded has run no code yet.
static void follow_loader(void)
{
	struct guard guard;

	if (agent.loader->r_state == RT_ADD)
		return;
	if (!guard_enter_for_long(&guard, true)) {
		miss_change();
		return;
	}
	if (registry_lock_unless_stuck()) {
		if (agent.loader->r_state == RT_DELETE)
			unpin_modules();
		retire_unloaded();
		registry_unlock();
		if (agent.loader->r_state == RT_CONSISTENT)
			instrument_new_modules();
	} else {
		miss_change();
	}
	guard_exit(&guard);
	start_if_needed();
}

bool instrument_is_on(void)
{
	return state.is_on;
}

void instrument_begin(const char *planner)
{
	registry_lock();
	unseen_count = 0;
	hooks_init();
	divert_init();
	divert_on_loader_change = follow_loader;
	return_stubs_lend(agent.stubs);
	jumps_forget();
	text_copy(state.planner, sizeof(state.planner), text_of(planner));
	state.number++;
	state.is_on = true;
	registry_unlock();
}

// A module that is not pinned may be being unloaded. That takes no time, but it may have begun.
static bool is_unloading(void)
{
	for (const struct module *module = module_list(); module; module = module->next)
		if (module->pinned_by_loader && !module->pinned && !module->is_closed)
			return true;
	return false;
}

void instrument_catch_up(void)
{
	if (agent.loader->r_state == RT_DELETE)
		unpin_modules();
}

void instrument_undo(void)
{
	// A forked child may have been left with a module that is gone.
	retire_unloaded();
	state.is_on = false;
	return_stubs_lend(NULL);
	// The loader's diversion goes last. Until then an unloading waits there, for the lock.
	for (int last = 0; last < 2; last++)
		for (struct trampolines *each = trampolines_list(); each; each = each->next)
			if (each->in_use &&
			    module_holds_code(each->origin, agent.loader->r_brk) == last)
				trampolines_unpatch(each);
	unpin_modules();
	for (struct module *module = module_list(); module; module = module->next)
		module->pinned_by_loader = false;
	jumps_forget();
}

void instrument_end(void)
{
	for (registry_lock(); state.is_on && is_unloading(); registry_lock()) {
		registry_unlock();
		sleep_us(1000);
	}
	instrument_undo();
	registry_unlock();
}

void rec_agent_(const struct rec_agent_ *given, char **environment)
{
	bool is_first = !environ; // the C library has yet to be set up
	struct guard guard;

	agent = *given;
	if (!is_first)
		return;
	environ = environment;

	const char *planner = secure_getenv(PLANNER_VARIABLE);

	if (!planner || !configure_is_wanted() || configure_is_left_out() || !guard_enter(&guard))
		return;
	patch_allow(configure_allows_patching());
	instrument_begin(planner);
	instrument_new_modules();
	guard_exit(&guard);
	lifecycle_follow_agent();
	start_if_needed();
}
