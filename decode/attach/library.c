#include "attach/library.h"

#include <dlfcn.h>
#include <errno.h>

#include "attach/inject.h"
#include "attach/obstacles.h"
#include "base/each.h"
#include "common/attach/protocol.h"
#include "common/plan/request.h"
#include "instrument/agent.h"
#include "instrument/obstacle.h"

#define AGENT_NAME "librec-agent.so"
#define A_MESSAGE "rec_start: "
#define REASON_MAX 512
#define TRIES_MAX 50
#define PAUSE_US 100000

// Even a stripped copy has the library's messages.
static bool links_archive(const struct loaded *program)
{
	return program && !loaded_mentions(program, ".dynstr", LIBREC_NAME) &&
	       (loaded_function(program, ATTACH_ENTRY) ||
		loaded_mentions(program, ".rodata", A_MESSAGE));
}

bool library_is_programs_own(const struct modules *modules)
{
	if (!modules_named(modules, LIBREC_NAME))
		return links_archive(modules_program(modules));
	EACH_ELEMENT (const struct loaded, module, modules_list(modules))
		if (!loaded_is(module, AGENT_NAME) && !loaded_is(module, LIBREC_NAME) &&
		    loaded_mentions(module, ".dynstr", LIBREC_NAME))
			return true;
	return !modules_named(modules, AGENT_NAME);
}

static uint64_t find_entry(const struct modules *modules)
{
	const struct loaded *shared = modules_named(modules, LIBREC_NAME);

	return loaded_function(shared ? shared : modules_program(modules), ATTACH_ENTRY);
}

static void check_own(const struct process *process, const struct modules *modules)
{
	if (!modules_named(modules, LIBC_NAME))
		refuse(process->pid, "it is linked statically; start it with REC_OUTPUT and "
				     "REC_PAUSED=1, and use `rectrace ctl`");
	if (!find_entry(modules))
		refuse(process->pid, "its librec is older than rectrace, or is librec.a in a "
				     "stripped program; link it with today's librec.so, or start "
				     "it with REC_OUTPUT and REC_PAUSED=1, and use `rectrace ctl`");
}

static void check_agent(const struct process *process, const struct modules *modules)
{
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", process->pid);
	g_autofree char *output = proc_variable(process->pid, "REC_OUTPUT"), *agent = agent_path();
	g_autofree char *planner = proc_variable(process->pid, PLANNER_VARIABLE);
	const char *obstacle = obstacle_of_program(program);

	if (obstacle)
		refuse(process->pid, "%s", obstacle);
	if (!modules_named(modules, LIBC_NAME))
		refuse(process->pid, "it has not loaded glibc, which librec needs");
	if (planner && modules_named(modules, AGENT_NAME))
		refuse(process->pid,
		       "`rectrace record` has instrumented it already; use that run's trace");
	if (output && !modules_named(modules, LIBREC_NAME))
		refuse(process->pid,
		       "it has REC_OUTPUT set, so librec would start by itself as it is "
		       "loaded; start it without that, or with `rectrace record "
		       "--instrument`");
	if (!modules_named(modules, AGENT_NAME))
		obstacles_check_path(process, agent, "install librec where it can see it");
}

void library_check(const struct process *process, const struct modules *modules, bool instruments)
{
	if (library_is_programs_own(modules))
		check_own(process, modules);
	if (instruments && links_archive(modules_program(modules)))
		refuse(process->pid,
		       "it has a copy of librec of its own, from librec.a; leave out "
		       "--instrument, --libcalls and --locks, or link it with librec.so");
	if (instruments)
		check_agent(process, modules);
}

// Return: why not, to g_free(); or NULL.
static char *load_agent(const struct process *process, struct modules *modules,
			struct injection *injection, const char *agent)
{
	const struct loaded *libc = modules_named(modules, LIBC_NAME);
	uint64_t load = loaded_function(libc, "dlopen"), explain = loaded_function(libc, "dlerror");
	char reason[REASON_MAX] = "";

	if (!load || !explain)
		return g_strdup("its glibc is older than 2.35");
	injection_call(injection, load, injection_put(injection, agent, strlen(agent) + 1),
		       RTLD_NOW);
	if (!modules_named(modules, AGENT_NAME))
		modules_update(modules);
	if (modules_named(modules, AGENT_NAME))
		return NULL;

	uint64_t text = injection_call(injection, explain, 0, 0);

	for (size_t at = 0; at + 1 < sizeof(reason) &&
			    process_read(process, text + at, reason + at, 1) && reason[at];)
		at++;
	return g_strdup(*reason ? reason : "the loader has refused");
}

static const char *explain_result(int result)
{
	switch (result) {
	case -EBUSY:
		return "another `rectrace attach` is at work on it; wait until that has ended";
	case -EPROTO:
		return "it has another version of librec; use the rectrace that came with that";
	case -ECHILD:
		return "it was forked with no fork handlers, so its librec cannot be used; "
		       "attach to its parent";
	default:
		return "it cannot start a thread, perhaps for a limit on processes or memory";
	}
}

int64_t library_call(const struct process *process, struct modules *modules, bool instruments,
		     const char *socket)
{
	struct rec_attach_ request = { ATTACH_VERSION, -EBUSY };
	g_autofree char *agent = instruments ? agent_path() : NULL;
	int64_t held = 0;

	g_strlcpy(request.socket, socket, sizeof(request.socket));
	for (int tries = 0; tries < TRIES_MAX && request.result == -EBUSY; tries++) {
		g_usleep(tries ? PAUSE_US : 0);

		struct injection *injection = injection_begin(process, modules);
		// An earlier attach may have been killed while the agent was being loaded, so its
		// being mapped proves nothing.
		g_autofree char *failure =
			agent ? load_agent(process, modules, injection, agent) : NULL;
		uint64_t entry = failure ? 0 : find_entry(modules);
		uint64_t address = injection_put(injection, &request, sizeof(request));

		if (entry)
			injection_call(injection, entry, address, 0);
		if (!entry || !process_read(process, address, &request, sizeof(request)))
			request.result = -EPROTO;
		held += injection_end(injection);
		if (failure)
			refuse(process->pid, "it cannot load %s: %s", agent, failure);
	}
	if (request.result)
		refuse(process->pid, "%s", explain_result(request.result));
	return held;
}
