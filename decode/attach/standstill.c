#include "attach/standstill.h"

#include <sys/ptrace.h>

#include "attach/patches.h"
#include "base/each.h"
#include "render/message.h"

#define TRIES_MAX 100
#define PAUSE_US 5000
#define PATIENCE_SECONDS 5

// A thread may start another until it has stopped, so they are listed until none is new. The main
// thread is stopped last and let go first: while it is held, even a signal that the process ignores
// would interrupt another thread.
static GArray *stop_all(const struct process *process, pid_t session)
{
	GArray *stopped = g_array_new(false, false, sizeof(struct tracee));
	g_autoptr(GHashTable) met = g_hash_table_new(NULL, NULL);
	struct tracee tracee;

	g_hash_table_add(met, GINT_TO_POINTER(session));
	for (unsigned known = 0; known != g_hash_table_size(met);) {
		g_autoptr(GArray) threads = process_threads(process);
		g_autoptr(GArray) asked = g_array_new(false, false, sizeof(struct tracee));

		known = g_hash_table_size(met);
		for (unsigned i = threads->len; i--;) {
			pid_t tid = g_array_index(threads, pid_t, i);

			if (g_hash_table_add(met, GINT_TO_POINTER(tid)) &&
			    tracee_seize(&tracee, tid))
				g_array_prepend_val(asked, tracee);
		}
		EACH_ELEMENT (struct tracee, each, asked)
			if (tracee_await(each) != STOP_GONE)
				g_array_append_val(stopped, *each);
	}
	return stopped;
}

static void release_all(const GArray *tracees)
{
	EACH_ELEMENT (struct tracee, tracee, tracees)
		tracee_resume(tracee, PTRACE_DETACH);
}

// A frame's return address lies just below its caller's stack pointer.
static GBytes *describe(const struct channel *channel, struct modules *modules,
			const struct tracee *tracee)
{
	g_autoptr(GArray) frames = modules_unwind(modules, tracee);
	g_autofree char *name = proc_read(tracee->tid, "comm");
	const struct stack_frame *stack = (const void *)frames->data;
	size_t count = frames->len ? frames->len - 1 : 0;
	size_t size = sizeof(struct attach_thread) + count * sizeof(struct attach_frame);
	struct attach_thread *thread = g_malloc0(size);

	thread->kind = ATTACH_THREAD;
	thread->tid = (uint64_t)tracee->tid;
	thread->thread_pointer = tracee->registers.fs_base;
	process_read(channel->process, thread->thread_pointer + channel->packet.ready.flow_offset,
		     &thread->flow, sizeof(thread->flow));
	g_strlcpy(thread->name, name ? g_strchomp(name) : "", sizeof(thread->name));
	for (size_t i = 0; i < count; i++)
		thread->frames[i] = (struct attach_frame){ stack[i].pc - !stack[i].is_exact,
							   stack[i + 1].sp - sizeof(uint64_t) };
	return g_bytes_new_take(thread, size);
}

static void open_recording(struct channel *channel, const GPtrArray *threads)
{
	const struct attach_store *store = &channel->packet.store;

	EACH_POINTER (GBytes, thread, threads)
		channel_send(channel, g_bytes_get_data(thread, NULL), g_bytes_get_size(thread));
	channel_send(channel, &(uint64_t){ ATTACH_OPEN }, sizeof(uint64_t));
	while (channel_await(channel, PATIENCE_SECONDS) == ATTACH_STORE)
		process_write(channel->process, store->address, &store->value,
			      sizeof(store->value));
}

// Return: false if a thread was in the way.
static bool try_once(struct channel *channel, struct modules *modules,
		     const struct patches *patches, pid_t session)
{
	g_autoptr(GArray) tracees = stop_all(channel->process, session);
	g_autoptr(GArray) areas = process_areas(channel->process);
	g_autoptr(GPtrArray) threads =
		g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
	bool is_clear = true;

	// After an exec, other code may lie at the same addresses.
	if (!process_read(channel->process, modules_named(modules, LIBC_NAME)->start, &(char){ 0 },
			  1))
		fail("process %d has ended, or become another program", channel->process->pid);
	// Stacks are read first, since trampolines have no unwind tables.
	EACH_ELEMENT (struct tracee, tracee, tracees) {
		g_ptr_array_add(threads, describe(channel, modules, tracee));
		is_clear &= patches_evade(patches, areas, tracee);
	}
	if (is_clear) {
		patches_write(patches);
		open_recording(channel, threads);
	}
	release_all(tracees);
	return is_clear;
}

int64_t standstill_run(struct channel *channel, struct modules *modules)
{
	pid_t session = (pid_t)channel->packet.ready.tid;
	struct patches *patches = patches_fetch(channel->process, &channel->packet.ready);
	int64_t took = 0;

	modules_update(modules);
	if (!modules_named(modules, LIBC_NAME))
		fail("process %d has ended, or become another program", channel->process->pid);
	for (int tries = 1;; tries++) {
		gint64 since = g_get_monotonic_time();
		bool done = try_once(channel, modules, patches, session);

		took += g_get_monotonic_time() - since;
		if (done)
			break;
		if (tries == TRIES_MAX)
			fail("a thread of process %d sleeps in code that would be patched; try "
			     "again later, or leave its module out of --instrument",
			     channel->process->pid);
		g_usleep(PAUSE_US);
	}
	patches_destroy(patches);
	return took;
}
