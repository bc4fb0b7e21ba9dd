#include "thread/attach.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

#include "common/base/sparse.h"
#include "thread/self.h"

// glibc allocates when a thread first sets a higher key, and a probe may be inside malloc.
#define KEYS_WITHOUT_MALLOC 32
// With a tid: the thread's destructors have run.
#define LEAVING (1u << 31)
// In place of one. Such a flow is never passed on.
#define UNKNOWN_TID (1u << 30)
// With a tid: the flow waits for that thread to take it.
#define RESERVED (1u << 29)
#define PARKED_MAX 255

struct thread {
	struct flow flow;
	_Atomic uint32_t tid; // 0 until it is first used
};

static struct sparse threads;
static _Atomic uint32_t thread_count;
static pthread_key_t exit_key;
static _Atomic bool has_exit_key, has_reserved;

// By self.parked_name, from 1.
static struct {
	atomic_bool taken;
	char name[THREAD_NAME_MAX];
} parked[PARKED_MAX + 1];

static void unpark_name(void)
{
	parked[self.parked_name].taken = false;
	self.parked_name = 0;
}

bool thread_park_name(struct text name)
{
	for (uint8_t at = PARKED_MAX; at && has_exit_key && !self.parked_name; at--)
		if (!atomic_exchange(&parked[at].taken, true))
			self.parked_name = at;
	if (!self.parked_name)
		return false;
	text_copy(parked[self.parked_name].name, THREAD_NAME_MAX, name);
	pthread_setspecific(exit_key, parked);
	return true;
}

static struct thread *own_thread(void)
{
	return (struct thread *)self_own_flow();
}

// The first round lets the program's own destructors close their spans.
static void on_thread_exit(void *callback)
{
	if (!self_has_flow()) {
		unpark_name();
		return;
	}

	bool is_last = own_thread()->flow.exit_rounds++;

	if (!is_last)
		pthread_setspecific(exit_key, callback);
	((void (*)(bool))callback)(is_last);
	if (is_last)
		atomic_fetch_or(&own_thread()->tid, LEAVING);
}

void threads_init(void)
{
	has_exit_key = !pthread_key_create(&exit_key, on_thread_exit);
	// Without it, a thread is seen to have ended only when another takes over its flow.
	if (exit_key >= KEYS_WITHOUT_MALLOC)
		threads_deinit();
}

void threads_deinit(void)
{
	if (atomic_exchange(&has_exit_key, false))
		pthread_key_delete(exit_key);
}

void threads_after_fork_in_child(bool active)
{
	if (self_has_flow())
		atomic_store(&own_thread()->tid, active ? (uint32_t)gettid() : UNKNOWN_TID);
	self_aim_probes();
}

static bool is_gone(uint32_t tid)
{
	return tgkill(getpid(), (pid_t)tid, 0) && errno == ESRCH;
}

// A flow is free once its thread is gone, not before: a destructor that runs after ours may still
// record. A thread that first recorded in the last of its destructors never gets to say that it is
// leaving, so whenever the number of flows doubles they are all asked.
static struct thread *take_over(uint32_t own_tid)
{
	uint32_t count = atomic_load(&thread_count);
	bool ask_all = count >= 64 && !(count & (count - 1));

	for (uint32_t i = 0; i < count; i++) {
		struct thread *thread = sparse_find(&threads, i, sizeof(*thread));
		uint32_t state = thread ? atomic_load(&thread->tid) : 0;
		uint32_t tid = state & ~(LEAVING | RESERVED);

		if (!state || tid == UNKNOWN_TID || !(state & LEAVING || ask_all) ||
		    (tid != own_tid && !is_gone(tid)) ||
		    !atomic_compare_exchange_strong(&thread->tid, &state, own_tid))
			continue;
		if (!flow_producer(&thread->flow) || !producer_has_backlog(thread->flow.producer))
			return thread;
		atomic_store(&thread->tid, tid | LEAVING);
	}
	return NULL;
}

static struct thread *find_reserved(uint32_t tid)
{
	for (uint32_t i = 0; has_reserved && i < atomic_load(&thread_count); i++) {
		struct thread *thread = sparse_find(&threads, i, sizeof(*thread));

		if (thread && atomic_load(&thread->tid) == (tid | RESERVED))
			return thread;
	}
	return NULL;
}

static struct thread *get_thread(uint32_t tid)
{
	struct thread *thread = find_reserved(tid);

	if (thread)
		return thread;
	thread = take_over(tid);
	if (!thread)
		thread = sparse_get(&threads, atomic_fetch_add(&thread_count, 1), sizeof(*thread));
	if (thread)
		flow_reset(&thread->flow);
	return thread;
}

struct flow *thread_reserve(uint32_t tid)
{
	struct thread *thread = get_thread(tid);

	if (!thread)
		return NULL;
	has_reserved = true;
	atomic_store(&thread->tid, tid | RESERVED);
	return &thread->flow;
}

bool thread_attach(void (*on_exit)(bool is_last))
{
	uint32_t tid = (uint32_t)gettid();
	struct thread *thread = get_thread(tid);

	if (!thread)
		return false;
	atomic_store(&thread->tid, tid);
	if (self.parked_name) {
		memcpy(thread->flow.name, parked[self.parked_name].name, THREAD_NAME_MAX);
		thread->flow.named = true;
		unpark_name();
	}
	self.flow = &thread->flow;
	self_find_rseq();
	if (has_exit_key)
		pthread_setspecific(exit_key, (void *)on_exit);
	return true;
}
