#include "sources/planned/divert.h"

#include <errno.h>
#include <fcntl.h>

#include "code/return_stub.h"
#include "emit/call.h"
#include "emit/emit.h"
#include "patch/hook_site.h"
#include "recording/gate.h"
#include "sources/hooks/abi.h"
#include "sources/planned/exec.h"
#include "sources/planned/locks.h"
#include "thread/vfork.h"

typedef int backtrace_function(void **frames, int most);
typedef void diversion(uintptr_t argument, uintptr_t *sp);

void (*divert_on_loader_change)(void);

static backtrace_function *_Atomic plain_backtrace;

// divert.S calls these, with the first argument and the stack pointer of the site. At a landing
// pad that argument is what the unwinder has passed.
__attribute__((visibility("hidden"))) diversion on_landing, on_longjmp, on_lookup, on_load,
	on_loader;
__attribute__((visibility("hidden"))) extern const char to_on_landing[], to_on_longjmp[],
	to_on_lookup[], to_on_load[], to_on_loader[], to_on_execve[], to_on_execveat[],
	to_on_fexecve[];
// The site's other arguments stay in their places, but for the second, which comes sixth.
__attribute__((visibility("hidden"))) void on_execve(const char *path, uintptr_t *sp,
						     char *const *environment);
__attribute__((visibility("hidden"))) void on_fexecve(int file, uintptr_t *sp,
						      char *const *environment);
__attribute__((visibility("hidden"))) void on_execveat(int folder, uintptr_t *sp,
						       char *const *arguments,
						       char *const *environment, int flags,
						       const char *path);

// The kernel reads a set of signals before it finds that there is no such way to apply it.
static bool is_readable(uintptr_t address)
{
	return address && !(address % sizeof(uint64_t)) &&
	       raw_syscall(SYS_rt_sigprocmask, -1, (long)address, 0, sizeof(uint64_t)) == -EINVAL;
}

// Other code may share a landing pad, and come there with anything in place of the @exception.
void on_landing(uintptr_t exception, uintptr_t *sp)
{
	rec_land_thrown_((uintptr_t)sp + PLAN_LANDING_ROOM,
			 gate_load() && is_readable(exception) ? (const void *)exception : NULL);
}

void on_longjmp(uintptr_t argument, uintptr_t *sp)
{
	(void)sp;
	// It would start the recording, in a process that may have nothing to trace.
	if (hooks_awake)
		rec_longjmp_((const void *)argument);
}

// dlsym() and dlopen() go by the module that they return to. So a function that has come here by
// tail calls gives up its stub, and ends now. Return: whether one did.
static bool end_before(uintptr_t *sp)
{
	if (!return_stub_remove(sp) || !emit_is_active())
		return false;
	call_return((uintptr_t)sp, true);
	return true;
}

void on_lookup(uintptr_t argument, uintptr_t *sp)
{
	(void)argument;
	end_before(sp);
}

void on_load(uintptr_t argument, uintptr_t *sp)
{
	(void)argument;
	if (end_before(sp))
		recording_omit(OMITTED_TAIL_RETURNS, 1);
}

void on_loader(uintptr_t argument, uintptr_t *sp)
{
	(void)argument;
	(void)sp;
	divert_on_loader_change();
}

void on_execve(const char *path, uintptr_t *sp, char *const *environment)
{
	(void)sp;
	exec_foresee(AT_FDCWD, path, environment, 0);
}

void on_fexecve(int file, uintptr_t *sp, char *const *environment)
{
	(void)sp;
	exec_foresee(file, "", environment, AT_EMPTY_PATH);
}

void on_execveat(int folder, uintptr_t *sp, char *const *arguments, char *const *environment,
		 int flags, const char *path)
{
	(void)sp;
	(void)arguments;
	exec_foresee(folder, path, environment, flags);
}

// A stub adds a frame before the address that it stands for, and so does this function.
static int backtrace_without_stubs(void **frames, int most)
{
	size_t room = most > 0 ? 2 * (size_t)most + 2 : 0;
	int saved_errno = errno, kept = 0;
	void **all = room && room <= INT_MAX ? pages_alloc(room * sizeof(*all)) : NULL;

	errno = saved_errno;
	if (!all)
		return plain_backtrace(frames, most);

	int count = plain_backtrace(all, (int)room), first = 0;
	uintptr_t caller = return_stub_resolve((uintptr_t)__builtin_return_address(0));

	while (first < count && (uintptr_t)all[first] != caller)
		first++;
	for (int i = first < count ? first : 1; i < count && kept < most; i++)
		if (return_stub_resolve((uintptr_t)all[i]) == (uintptr_t)all[i])
			frames[kept++] = all[i];
	pages_free(all, room * sizeof(*all));
	return kept;
}

void divert_init(void)
{
	static const void *entries[PLAN_SITE_KINDS] = {
		[PLAN_LANDING] = to_on_landing,
		[PLAN_DIVERT_LONGJMP] = to_on_longjmp,
		[PLAN_DIVERT_VFORK] = vfork_diverted,
		[PLAN_DIVERT_BACKTRACE] = backtrace_without_stubs,
		[PLAN_DIVERT_LOOKUP] = to_on_lookup,
		[PLAN_DIVERT_LOAD] = to_on_load,
		[PLAN_DIVERT_LOADER] = to_on_loader,
		[PLAN_DIVERT_EXECVE] = to_on_execve,
		[PLAN_DIVERT_EXECVEAT] = to_on_execveat,
		[PLAN_DIVERT_FEXECVE] = to_on_fexecve,
	};

	locks_init(entries);
	trampoline_entries = entries;
}

void divert_adopt(const struct trampolines *trampolines)
{
	const struct plan *plan = &trampolines->plan;

	for (size_t i = 0; trampolines_are_ready(trampolines) && i < plan->site_count; i++) {
		uintptr_t rest =
			trampolines->module->start + plan->sites[i].offset + PLAN_JUMP_SIZE;

		if (plan->sites[i].kind == PLAN_DIVERT_VFORK)
			vfork_undiverted = (vfork_function *)rest;
		else if (plan->sites[i].kind == PLAN_DIVERT_BACKTRACE)
			plain_backtrace = (backtrace_function *)rest;
		else if (plan_diverts_lock(plan->sites[i].kind))
			trampolines_matter = true;
	}
	locks_adopt(trampolines);
}
