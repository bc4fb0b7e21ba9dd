#include "emit/thread.h"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/rseq.h>

#include "backend/backend.h"
#include "emit/write.h"
#include "recording/recording.h"
#include "sources/manual/task.h"
#include "thread/guard.h"
#include "thread/self.h"

// glibc allocates when a thread first sets a higher key, and a probe may be inside malloc.
#define KEYS_WITHOUT_MALLOC 32

static pthread_key_t exit_key;
static _Atomic bool has_exit_key;

static struct text current_name(void)
{
	if (!self.named)
		prctl(PR_GET_NAME, self.name);
	return text_of(self.name);
}

static void record_name(void)
{
	uint8_t values[VALUE_OVERHEAD + THREAD_NAME_MAX];
	uint8_t *end = value_put(values, value_string(current_name()));

	probe_mark(MARK_THREAD_NAME, 0, (struct text){ (char *)values, (size_t)(end - values) });
}

static bool is_in_recording(void)
{
	struct recording *recording = recording_get();

	return recording && self.lane && self.lane->begun &&
	       self.lane->recording == recording->number;
}

#define ABOVE_ALL_FRAMES (1u << 30)

// The first round lets the program's own destructors close their spans.
static void on_thread_exit(void *token)
{
	tasks_suspend_all();
	if (!self.exit_rounds++) {
		pthread_setspecific(exit_key, token);
		// After pthread_exit() or cancellation, functions are open that have gone.
		if (is_in_recording())
			probe_record(record_make(RECORD_LAND,
						 (uint32_t)(uintptr_t)&token + ABOVE_ALL_FRAMES));
		return;
	}
	if (is_in_recording()) {
		record_name();
		probe_mark(MARK_THREAD_END, 0, text_of(""));
	}
	backend_end_thread();
	if (self.lane)
		atomic_fetch_or(&self.lane->owner, LANE_LEAVING);
}

void threads_init(void)
{
	has_exit_key = !pthread_key_create(&exit_key, on_thread_exit);
	// Without it, a thread is seen to have ended only when another takes over its lane.
	if (exit_key >= KEYS_WITHOUT_MALLOC)
		threads_deinit();
}

void threads_deinit(void)
{
	if (atomic_exchange(&has_exit_key, false))
		pthread_key_delete(exit_key);
}

void thread_attach(void)
{
	struct rseq *rseq = (void *)((char *)__builtin_thread_pointer() + __rseq_offset);

	self.attached = true;
	if (__rseq_size && (int32_t)rseq->cpu_id >= 0)
		rec_thread_.rseq_cs = (void *)&rseq->rseq_cs;
	if (has_exit_key)
		pthread_setspecific(exit_key, &exit_key);
}

uint64_t thread_number(void)
{
	struct recording *recording = recording_get();

	if (recording && self.numbered_in != recording->number && !self.task)
		probe_mark(MARK_NOTHING, 0, text_of(""));
	return recording && self.numbered_in == recording->number ? self.number : 0;
}

size_t thread_describe(uint64_t number, uint8_t values[THREAD_BEGIN_SIZE])
{
	const struct task *task = self.task;
	uint8_t *end = value_put(values, value_uint(number));

	end = value_put(end, value_uint(task ? 0 : (uint64_t)gettid()));
	end = value_put(end, value_string(task ? text_of(task->name) : current_name()));
	end = value_put(end, value_uint(task || self.named));
	end = value_put(end, value_uint(!!task));
	if (!task) {
		self.number = number;
		self.numbered_in = lanes->recording.number;
	}
	return (size_t)(end - values);
}

void rec_thread_name(const char *name)
{
	struct guard guard;

	if (!name || !guard_enter(&guard))
		return;
	text_copy(self.name, sizeof(self.name), text_clip(text_of(name), THREAD_NAME_MAX - 1));
	self.named = true;
	guard_exit(&guard);
	if (!self.task && is_in_recording())
		record_name();
}
