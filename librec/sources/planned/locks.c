// A lock is tried first, and only one that is busy gets a wait mark. An acquire is marked after the
// lock is taken and a release before it is let go, so no two exclusive holds overlap in the trace.
#include "sources/planned/locks.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdlib.h>

#include "code/return_stub.h"
#include "emit/emit.h"
#include "emit/put.h"
#include "lifecycle/lifecycle.h"
#include "policy/spans.h"
#include "policy/subtree.h"
#include "sources/manual/site.h"
#include "sources/planned/lock_names.h"

// glibc's bits in the kind of a mutex, above its type.
#define KIND_TYPE 3
#define KIND_ROBUST 16
#define KIND_INHERITS 32
#define KIND_PROTECTS 64
#define KIND_SHARED 128

#define TWO_UINTS ((VALUE_UINT + 1ull) << RECORD_TYPE_BITS | (VALUE_UINT + 1ull))

// Where the C library's own function goes on.
#define PLAIN(function, kind) ((__typeof__(&(function)))plain[PLAN_DIVERT_##kind - PLAN_FIRST_LOCK])
#define CALLER                                                         \
	((struct lock_caller){ (uintptr_t)__builtin_return_address(0), \
			       *(const uintptr_t **)__builtin_frame_address(0) })

#define RELEASER ((struct lock_caller){ 0 })

// A lock that a thread is about to take or let go.
struct use {
	const void *lock;
	struct lock_name *name; // NULL if it is not recorded
	enum lock_mode mode;
};

// Stored before the patches are written. What they lead to stays mapped.
static _Atomic uintptr_t plain[PLAN_LAST_LOCK + 1 - PLAN_FIRST_LOCK];
// Every one of the functions is diverted, and there is memory for names.
static atomic_bool is_complete;

static const enum mark_kind kinds[LOCK_STEPS] = { MARK_LOCK_WAIT, MARK_LOCK_ACQUIRE,
						  MARK_LOCK_RELEASE, MARK_LOCK_GIVE_UP };

static ALWAYS_INLINE uint64_t record_of(enum lock_step step, uint32_t site)
{
	return record_make_mark(kinds[step], site, 2 * sizeof(uint64_t)) |
	       TWO_UINTS << RECORD_TYPES_SHIFT;
}

static __attribute__((noinline)) void mark_slowly(const void *lock, struct lock_name *name,
						  enum lock_mode mode, enum lock_step step)
{
	// The encoder packs a mark best if the last one of its site was of the same kind.
	static const char *const functions[LOCK_STEPS] = { "lock wait", LOCK_SITE_ACQUIRE,
							   "lock release", "lock give up" };

	if (!recording_get())
		return;

	struct literal literal = { &name->sites[step], name->where, functions[step] };
	uint32_t site = site_of_literal(literal, SITE_LABEL, REC_INFO, false);
	uint64_t draft[] = { 0, 0, (uintptr_t)lock, mode }, record = record_of(step, site);

	if (!site || !subtree_shows(spans_verdict(site)) || !emit_prepare())
		return;
	self_try_renew(record);
	if (!self_try_write(record, draft, 2 * sizeof(uint64_t)))
		put_record(record, (struct text){ (const char *)&draft[2], 2 * sizeof(uint64_t) });
}

// A lock's atomic instruction waits for all earlier stores, so those must find their line at hand.
static ALWAYS_INLINE void prefetch_ring(void)
{
	const struct ring_writer *writer = __atomic_load_n(&self.writer, __ATOMIC_RELAXED);

	if (writer)
		__asm__("prefetchw 512(%0)" : : "r"(writer->lane.bias + *rec_thread_.write_pos));
}

static ALWAYS_INLINE void mark(struct use use, enum lock_step step)
{
	if (!use.name)
		return;

	uint64_t word = site_plain_word(&use.name->sites[step]), draft[4];

	draft[2] = (uintptr_t)use.lock;
	draft[3] = use.mode;
	if (unlikely(!word || self.flow->subtrees.hides ||
		     !self_try_write(record_of(step, record_site(word)), draft,
				     2 * sizeof(uint64_t))))
		mark_slowly(use.lock, use.name, use.mode, step);
	else if (step == LOCK_RELEASE)
		prefetch_ring();
}

static ALWAYS_INLINE bool is_recording(void)
{
	return gate_load() && !self.inside && is_complete;
}

// A forked child's recording is due at its first probe. Starting it may call malloc(), so that is
// done before a lock is taken, and never for one that the program's own allocator takes.
static __attribute__((noinline)) void start_if_due(uintptr_t caller)
{
	if (recording_get())
		return;

	const struct module *allocator = module_find_pinned((uintptr_t)malloc);

	if (allocator == module_find_pinned((uintptr_t)pthread_self) ||
	    allocator != module_find_pinned(return_stub_resolve(caller)))
		lifecycle_settle();
}

static ALWAYS_INLINE struct use use_of(const void *lock, uint64_t *tag, enum lock_mode mode,
				       struct lock_caller caller)
{
	uint64_t index = lock_name_find(lock, tag);

	if (unlikely(index >= LOCK_NAMES_MAX)) {
		// With no name it was taken before the recording, unless its tag was pushed out.
		if (!caller.address && index >= LOCK_TICKETS_MAX && tag != lock_side_tag(lock))
			return (struct use){ 0 };
		index = lock_name_give(lock, tag, caller);
	}
	if (index == LOCK_HIDDEN)
		return (struct use){ 0 };

	struct lock_name *name = &lock_names->names[index];

	if (caller.address && unlikely(!site_plain_word(&name->sites[LOCK_ACQUIRE])))
		start_if_due(caller.address);
	return (struct use){ lock, name, mode };
}

// Marks the @result of taking a lock, and returns it. A robust mutex is taken from a dead owner
// too.
static ALWAYS_INLINE int conclude(struct use use, int result, bool has_waited)
{
	if (likely(!result || result == EOWNERDEAD))
		mark(use, LOCK_ACQUIRE);
	else if (has_waited)
		mark(use, LOCK_GIVE_UP);
	return result;
}

// With any other, the C library may refuse even a lock that is free.
static bool is_deadline(clockid_t clock, const struct timespec *until)
{
	return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) && until &&
	       (uint64_t)until->tv_nsec < 1000000000;
}

// Other threads change these words. Relaxed: each is only a hint, unless this thread holds the
// lock.
#define PEEK(lock, member) __atomic_load_n(&(lock)->__data.member, __ATOMIC_RELAXED)

static ALWAYS_INLINE struct use mutex_use(pthread_mutex_t *mutex, struct lock_caller caller)
{
	if (!is_recording())
		return (struct use){ 0 };
	return use_of(mutex,
		      unlikely(PEEK(mutex, __kind) & (KIND_ROBUST | KIND_SHARED))
			      ? lock_side_tag(mutex)
			      : (uint64_t *)&mutex->__data.__list.__next,
		      LOCK_EXCLUSIVE, caller);
}

// Return: whether @mutex is taken, and marked so. Else @waits says whether a wait has been marked.
static ALWAYS_INLINE bool mutex_try_first(pthread_mutex_t *mutex, struct use use, bool *waits)
{
	if (!use.name)
		return false;
	// Trying one of these can have effects: it leaves a mutex that is past recovery locked.
	if (unlikely(PEEK(mutex, __kind) & (KIND_ROBUST | KIND_INHERITS | KIND_PROTECTS))) {
		*waits = PEEK(mutex, __owner);
	} else {
		int result = PLAIN(pthread_mutex_trylock, MUTEX_TRYLOCK)(mutex);

		if (likely(!result))
			return !conclude(use, 0, false);
		*waits = result == EBUSY;
	}
	if (*waits)
		mark(use, LOCK_WAIT);
	return false;
}

static int on_mutex_lock(pthread_mutex_t *mutex)
{
	struct use use = mutex_use(mutex, CALLER);
	bool waits = false;

	if (mutex_try_first(mutex, use, &waits))
		return 0;
	return conclude(use, PLAIN(pthread_mutex_lock, MUTEX_LOCK)(mutex), waits);
}

static int on_mutex_trylock(pthread_mutex_t *mutex)
{
	struct use use = mutex_use(mutex, CALLER);

	return conclude(use, PLAIN(pthread_mutex_trylock, MUTEX_TRYLOCK)(mutex), false);
}

static int on_mutex_timedlock(pthread_mutex_t *mutex, const struct timespec *until)
{
	struct use use = mutex_use(mutex, CALLER);
	bool waits = false;

	if (mutex_try_first(mutex, use, &waits))
		return 0;
	return conclude(use, PLAIN(pthread_mutex_timedlock, MUTEX_TIMEDLOCK)(mutex, until), waits);
}

static int on_mutex_clocklock(pthread_mutex_t *mutex, clockid_t clock, const struct timespec *until)
{
	struct use use = mutex_use(mutex, CALLER);
	bool waits = false;

	if (is_deadline(clock, until) && mutex_try_first(mutex, use, &waits))
		return 0;
	return conclude(use, PLAIN(pthread_mutex_clocklock, MUTEX_CLOCKLOCK)(mutex, clock, until),
			waits);
}

// The id of a thread's clock holds that of the thread, and takes no system call to get.
static int own_tid(void)
{
	clockid_t clock = 0;

	pthread_getcpuclockid(pthread_self(), &clock);
	return ~(clock >> 3);
}

// Whether the C library will refuse to unlock @mutex, since this thread does not hold it.
static ALWAYS_INLINE bool is_anothers(pthread_mutex_t *mutex)
{
	int kind = PEEK(mutex, __kind), type = kind & KIND_TYPE;

	if (unlikely(kind & (KIND_ROBUST | KIND_INHERITS)))
		return (PEEK(mutex, __lock) & FUTEX_TID_MASK) != own_tid();
	return unlikely(type == PTHREAD_MUTEX_RECURSIVE || type == PTHREAD_MUTEX_ERRORCHECK) &&
	       PEEK(mutex, __owner) != own_tid();
}

// Return: false if the unlock is known to fail.
static ALWAYS_INLINE bool mark_unlock(pthread_mutex_t *mutex)
{
	struct use use = mutex_use(mutex, RELEASER);

	if (use.name && is_anothers(mutex))
		return false;
	mark(use, LOCK_RELEASE);
	return true;
}

static int on_mutex_unlock(pthread_mutex_t *mutex)
{
	mark_unlock(mutex);
	return PLAIN(pthread_mutex_unlock, MUTEX_UNLOCK)(mutex);
}

// A thread that is cancelled in the wait has the mutex again before its handlers run.
static void mark_woken(void *use)
{
	mark(*(struct use *)use, LOCK_ACQUIRE);
}

// The wait is idleness, so it has no mark. It fails with the mutex held, unless that is past
// recovery.
#define COND_WAIT(mutex, call)                                                             \
	do {                                                                               \
		struct use use =                                                           \
			mark_unlock(mutex) ? mutex_use(mutex, CALLER) : (struct use){ 0 }; \
		volatile int result;                                                       \
                                                                                           \
		if (!use.name)                                                             \
			return call;                                                       \
		pthread_cleanup_push(mark_woken, &use);                                    \
		result = call;                                                             \
		pthread_cleanup_pop(result != ENOTRECOVERABLE && result != EPERM);         \
		return result;                                                             \
	} while (0)

static int on_cond_wait(pthread_cond_t *cond, pthread_mutex_t *mutex)
{
	COND_WAIT(mutex, PLAIN(pthread_cond_wait, COND_WAIT)(cond, mutex));
}

static int on_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
			     const struct timespec *until)
{
	COND_WAIT(mutex, PLAIN(pthread_cond_timedwait, COND_TIMEDWAIT)(cond, mutex, until));
}

static int on_cond_clockwait(pthread_cond_t *cond, pthread_mutex_t *mutex, clockid_t clock,
			     const struct timespec *until)
{
	COND_WAIT(mutex, PLAIN(pthread_cond_clockwait, COND_CLOCKWAIT)(cond, mutex, clock, until));
}

static ALWAYS_INLINE struct use rwlock_use(pthread_rwlock_t *lock, enum lock_mode mode,
					   struct lock_caller caller)
{
	if (!is_recording())
		return (struct use){ 0 };
	return use_of(lock,
		      unlikely(PEEK(lock, __shared)) ? lock_side_tag(lock) : &lock->__data.__pad2,
		      mode, caller);
}

// As mutex_try_first().
static ALWAYS_INLINE bool rwlock_try_first(pthread_rwlock_t *lock, struct use use, bool *waits)
{
	if (!use.name)
		return false;

	int result = use.mode == LOCK_SHARED ? PLAIN(pthread_rwlock_tryrdlock, TRYRDLOCK)(lock)
					     : PLAIN(pthread_rwlock_trywrlock, TRYWRLOCK)(lock);

	if (likely(!result))
		return !conclude(use, 0, false);
	if ((*waits = result == EBUSY))
		mark(use, LOCK_WAIT);
	return false;
}

#define RWLOCK_FUNCTIONS(name, KIND, mode)                                                        \
	static int on_##name(pthread_rwlock_t *lock)                                              \
	{                                                                                         \
		struct use use = rwlock_use(lock, mode, CALLER);                                  \
		bool waits = false;                                                               \
                                                                                                  \
		if (rwlock_try_first(lock, use, &waits))                                          \
			return 0;                                                                 \
		return conclude(use, PLAIN(pthread_rwlock_##name, KIND)(lock), waits);            \
	}                                                                                         \
                                                                                                  \
	static int on_try##name(pthread_rwlock_t *lock)                                           \
	{                                                                                         \
		struct use use = rwlock_use(lock, mode, CALLER);                                  \
                                                                                                  \
		return conclude(use, PLAIN(pthread_rwlock_try##name, TRY##KIND)(lock), false);    \
	}                                                                                         \
                                                                                                  \
	static int on_timed##name(pthread_rwlock_t *lock, const struct timespec *until)           \
	{                                                                                         \
		struct use use = rwlock_use(lock, mode, CALLER);                                  \
		bool waits = false;                                                               \
                                                                                                  \
		if (is_deadline(CLOCK_REALTIME, until) && rwlock_try_first(lock, use, &waits))    \
			return 0;                                                                 \
		return conclude(use, PLAIN(pthread_rwlock_timed##name, TIMED##KIND)(lock, until), \
				waits);                                                           \
	}                                                                                         \
                                                                                                  \
	static int on_clock##name(pthread_rwlock_t *lock, clockid_t clock,                        \
				  const struct timespec *until)                                   \
	{                                                                                         \
		struct use use = rwlock_use(lock, mode, CALLER);                                  \
		bool waits = false;                                                               \
                                                                                                  \
		if (is_deadline(clock, until) && rwlock_try_first(lock, use, &waits))             \
			return 0;                                                                 \
		return conclude(                                                                  \
			use, PLAIN(pthread_rwlock_clock##name, CLOCK##KIND)(lock, clock, until),  \
			waits);                                                                   \
	}

RWLOCK_FUNCTIONS(rdlock, RDLOCK, LOCK_SHARED)
RWLOCK_FUNCTIONS(wrlock, WRLOCK, LOCK_EXCLUSIVE)

// While a reader holds the lock it has no writer.
static int on_rwlock_unlock(pthread_rwlock_t *lock)
{
	mark(rwlock_use(lock, PEEK(lock, __cur_writer) ? LOCK_EXCLUSIVE : LOCK_SHARED, RELEASER),
	     LOCK_RELEASE);
	return PLAIN(pthread_rwlock_unlock, RWLOCK_UNLOCK)(lock);
}

// The C library clears a tag that lies in the lock. Relaxed: a cleared tag leads to nothing.
static void clear_side_tag(const void *lock)
{
	if (is_complete && lock_name_find(lock, lock_side_tag(lock)) < LOCK_NAMES_MAX)
		__atomic_store_n(lock_side_tag(lock), 0, __ATOMIC_RELAXED);
}

static int on_mutex_init(pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
	if (attributes)
		clear_side_tag(mutex);
	return PLAIN(pthread_mutex_init, MUTEX_INIT)(mutex, attributes);
}

static int on_rwlock_init(pthread_rwlock_t *lock, const pthread_rwlockattr_t *attributes)
{
	if (attributes)
		clear_side_tag(lock);
	return PLAIN(pthread_rwlock_init, RWLOCK_INIT)(lock, attributes);
}

void locks_init(const void *entries[PLAN_SITE_KINDS])
{
	entries[PLAN_DIVERT_MUTEX_INIT] = on_mutex_init;
	entries[PLAN_DIVERT_MUTEX_LOCK] = on_mutex_lock;
	entries[PLAN_DIVERT_MUTEX_TRYLOCK] = on_mutex_trylock;
	entries[PLAN_DIVERT_MUTEX_TIMEDLOCK] = on_mutex_timedlock;
	entries[PLAN_DIVERT_MUTEX_CLOCKLOCK] = on_mutex_clocklock;
	entries[PLAN_DIVERT_MUTEX_UNLOCK] = on_mutex_unlock;
	entries[PLAN_DIVERT_COND_WAIT] = on_cond_wait;
	entries[PLAN_DIVERT_COND_TIMEDWAIT] = on_cond_timedwait;
	entries[PLAN_DIVERT_COND_CLOCKWAIT] = on_cond_clockwait;
	entries[PLAN_DIVERT_RWLOCK_INIT] = on_rwlock_init;
	entries[PLAN_DIVERT_RDLOCK] = on_rdlock;
	entries[PLAN_DIVERT_TRYRDLOCK] = on_tryrdlock;
	entries[PLAN_DIVERT_TIMEDRDLOCK] = on_timedrdlock;
	entries[PLAN_DIVERT_CLOCKRDLOCK] = on_clockrdlock;
	entries[PLAN_DIVERT_WRLOCK] = on_wrlock;
	entries[PLAN_DIVERT_TRYWRLOCK] = on_trywrlock;
	entries[PLAN_DIVERT_TIMEDWRLOCK] = on_timedwrlock;
	entries[PLAN_DIVERT_CLOCKWRLOCK] = on_clockwrlock;
	entries[PLAN_DIVERT_RWLOCK_UNLOCK] = on_rwlock_unlock;
}

void locks_adopt(const struct trampolines *trampolines)
{
	const struct plan *plan = &trampolines->plan;
	size_t count = 0;

	for (size_t i = 0; trampolines_are_ready(trampolines) && i < plan->site_count; i++) {
		if (!plan_diverts_lock(plan->sites[i].kind))
			continue;
		plain[plan->sites[i].kind - PLAN_FIRST_LOCK] =
			trampolines->module->start + plan->sites[i].offset + PLAN_JUMP_SIZE;
		count++;
	}
	if (count)
		is_complete = count == ARRAY_SIZE(plain) && lock_names_begin();
}
