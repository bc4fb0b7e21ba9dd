#include "lifecycle/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>

#include "common/base/file.h"
#include "common/clock/clock.h"
#include "common/format/block.h"
#include "common/recover/orphans.h"
#include "recording/message.h"
#include "recording/rcu.h"
#include "thread/guard.h"
#include "thread/self.h"
#include "thread/spawn.h"

#define COMMAND_SIZE_MAX (1u << 20)
// Stopping gives up on a flusher that has written nothing for this long.
#define STALL_SECONDS 5
#define STALL_NS (STALL_SECONDS * 1000000000ull)

// These are left out of glibc's count: see thread/spawn.h. They end only while one of the program's
// threads has counted them in again and waits for them. If none does, they sleep until the exit.
static int thread_count(const struct recorder *recorder)
{
	return (int)flusher_thread_count(&recorder->flusher);
}

static void find_ring_dir(struct recorder *recorder)
{
	const char *dir =
		recorder->settings->ring_dir[0] ? recorder->settings->ring_dir : DEFAULT_RING_DIR;
	const char *trace = recorder->target.path;
	int beside = dir[0] == '/' ? 0 : (int)(strrchr(trace, '/') - trace) + 1;

	snprintf(recorder->ring_dir, sizeof(recorder->ring_dir), "%.*s%s", beside, trace, dir);
}

static int map_ring_file(struct recorder *recorder)
{
	uint64_t keep = recorder->settings->keep;
	struct statvfs space;

	if (statvfs(recorder->ring_dir, &space))
		return -errno;
	// The program may need some of that file system too. One with no size reports no blocks.
	uint64_t room = space.f_blocks ? space.f_bavail * space.f_frsize / 4 * 3 : UINT64_MAX;
	uint64_t size =
		mapping_plan(recorder->settings->ring_size, keep, room - min_u64(room / 2, keep));

	if (room < RING_ROOM_MIN / 4 * 3)
		return -ENOSPC;
	recorder->ring_fd = open(recorder->ring_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (recorder->ring_fd < 0)
		return -errno;
	recorder->ring_fd = sink_move_aside(&recorder->sink, recorder->ring_fd);
	file_lock(recorder->ring_fd, LOCK_RECORDING, 0);

	// Opened again, since a mapping keeps its open file, and so its locks, alive in a child.
	AUTO_CLOSE int fd = open(recorder->ring_path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);

	if (fd < 0 || ftruncate(fd, (off_t)size))
		return -errno;
	return mapping_init(&recorder->mapping, fd, size, keep);
}

static void remove_ring_file(struct recorder *recorder)
{
	if (recorder->ring_fd >= 0)
		unlink(recorder->ring_path);
}

static void close_ring_file(struct recorder *recorder)
{
	// In the program's table, the number may be somebody else's by now.
	if (recorder->ring_fd >= 0 &&
	    sink_owns(&recorder->sink, recorder->ring_fd, recorder->ring_path))
		close(recorder->ring_fd);
	recorder->ring_fd = -1;
}

static int map_rings(struct recorder *recorder)
{
	int err = -ENAMETOOLONG;

	if (snprintf(recorder->ring_path, PATH_MAX,
		     "%s/" RING_FILE_PREFIX "%u-%d-%" PRIx64 RING_FILE_SUFFIX, recorder->ring_dir,
		     geteuid(), recorder->pid, recorder->id) < PATH_MAX)
		err = map_ring_file(recorder);
	if (!err)
		return 0;
	remove_ring_file(recorder);
	if (recorder->ring_fd >= 0)
		close(recorder->ring_fd);
	recorder->ring_fd = -1;
	recorder->ring_path[0] = '\0';
	snprintf(
		recorder->ring_problem, PROBLEM_MAX,
		"cannot keep rings in %s (%s; they need 1 MiB, and up to %" PRIu64
		" KiB for each busy thread): recording goes on in private memory, so a crash would "
		"lose the last events. REC_RING_DIR chooses another folder",
		recorder->ring_dir, strerrordesc_np(-err), recorder->settings->ring_size >> 10);
	return mapping_init(
		&recorder->mapping, -1,
		mapping_plan(recorder->settings->ring_size, recorder->settings->keep, UINT64_MAX),
		recorder->settings->keep);
}

static int create_trace(struct recorder *recorder, struct process_info info)
{
	AUTO_BUFFER struct buffer command = { 0 }, boot = { 0 }, start = { 0 };
	char host[HOST_NAME_MAX + 1] = "";

	file_slurp("/proc/self/cmdline", &command);
	file_slurp("/proc/sys/kernel/random/boot_id", &boot);
	gethostname(host, sizeof(host) - 1);
	info.command =
		(struct text){ (char *)command.data, min_u64(command.size, COMMAND_SIZE_MAX) };
	info.boot = (struct text){ (char *)boot.data, boot.size ? boot.size - 1 : 0 };
	info.host = text_of(host);
	if (info.keep)
		block_put_start(&recorder->flusher.flight.start, &info);
	info.rings = text_of(recorder->ring_path);
	if (recorder->settings->rotate_size) {
		struct rotation *rotation = &recorder->flusher.rotation;

		if (!recorder->target.parent &&
		    !output_path_can_rotate(&recorder->target, recorder->problem))
			return -EINVAL;
		info.rotate_size = recorder->settings->rotate_size;
		info.rotate_count = recorder->settings->rotate_count;
		info.file = 1;
		rotation->user = geteuid();
		rotation->target = &recorder->target;
		block_put_start(&rotation->start, &info);
	}
	block_put_start(&start, &info);
	if (start.failed)
		return -ENOMEM;
	return sink_open(&recorder->sink, &recorder->target, recorder->settings,
			 buffer_text(&start), recorder->problem);
}

static int set_up(struct recorder *recorder)
{
	const struct settings *settings = recorder->settings;
	const char *reason;

	sink_init(&recorder->sink);
	find_ring_dir(recorder);
	orphans_recover(recorder->ring_dir, recorder->target.parent);

	enum clock_kind clock = clock_choose(settings->clock, &reason);
	struct anchor first = clock_anchor(clock);
	int err = map_rings(recorder);

	if (err)
		return err;
	struct ring_file_header *header = recorder->mapping.header;

	header->id = recorder->id;

	struct recording *recording = recording_create(&recorder->mapping, clock, settings);

	if (!recording ||
	    !flusher_init(&recorder->flusher, recording, &recorder->sink, settings, first))
		return -ENOMEM;

	recorder->flusher.ring_fd = recorder->sink.private_table ? recorder->ring_fd : -1;
	recorder->flusher.children.retention = retention_of(&recorder->target, settings);
	// Or a new snapshot would take the name of one that REC_RETAIN has removed.
	if (settings->keep && !recorder->target.parent && settings_retained(settings) != RETAIN_ALL)
		recorder->flusher.flight.number = snapshot_highest_number(&recorder->target);
	recorder->flusher.children.ring_dir = recorder->ring_dir;
	header->pid = (uint64_t)recorder->pid;
	header->run = recorder->target.run;
	header->magic = RING_FILE_MAGIC;
	err = create_trace(recorder, (struct process_info){
					     .id = recorder->id,
					     .run = recorder->target.run,
					     .parent = recorder->target.parent,
					     .pid = (uint64_t)recorder->pid,
					     .parent_pid = (uint64_t)getppid(),
					     .clock = clock,
					     .start_ns = first.ns,
					     .start_real_ns = first.ns + first.real_offset,
					     .ring_size = settings->ring_size,
					     .waits = settings->wait,
					     .keep = settings->keep,
					     .adaptive = recording->rings.is_adaptive,
					     .attached = settings->attached,
					     .sched = !!recording->rings.gap_ticks,
					     .clock_reason = text_of(reason),
				     });
	text_copy(header->trace_path, PATH_MAX, text_of(recorder->sink.path));
	// With this second anchor, even a process that is killed at once leaves a time scale.
	flusher_take_anchor(&recorder->flusher);
	return err;
}

static void raise_flag(_Atomic uint32_t *flag)
{
	// ORDER(recorder_raise:A), pairs with recorder_await:A.
	atomic_store(flag, true);
	futex_wake_all(flag);
}

// Return: false if @flag is still down after @patience_ns.
static bool await_flag(_Atomic uint32_t *flag, uint64_t patience_ns)
{
	uint64_t start = clock_now_ns();

	// ORDER(recorder_await:A), pairs with recorder_raise:A.
	while (!atomic_load(flag)) {
		uint64_t waited = clock_now_ns() - start;

		if (waited >= patience_ns)
			return false;
		futex_wait(flag, false, min_u64(patience_ns - waited, STALL_NS));
	}
	return true;
}

// Return: whether there is a parent to tell.
static bool tell_parent(const struct recorder *recorder)
{
	struct child_entry child = { recorder->error ? 0 : recorder->id, (uint64_t)recorder->pid,
				     (uint64_t)-recorder->error };

	if (!recorder->settings->children)
		return false;
	if (recorder->family)
		family_tell(recorder->family, child);
	return recorder->family ||
	       (recorder->target.parent &&
		orphans_tell_parent(recorder->ring_dir, recorder->target.parent, child));
}

// Every file is opened, used and closed on this thread, which has a descriptor table of its own.
static void *run_thread(void *argument)
{
	struct recorder *recorder = argument;

	guard_forever();
	prctl(PR_SET_NAME, "librec");
	rcu_enter();
	rcu_exit();

	int err = recorder->error = set_up(recorder);

	// Before the program goes on, since it may crash at once.
	if (!tell_parent(recorder) && !err)
		children_retain(&recorder->flusher.children, &recorder->flusher.rounds);
	raise_flag(&recorder->ready);
	if (!err)
		flusher_run(&recorder->flusher);
	if (recorder->flusher.is_orphaned)
		recorder->ending =
			(struct ending){ ENDING_EXITED, (uint64_t)recorder->flusher.exit_status + 1,
					 clock_now_ns() };
	// A trace that could not be given its ending keeps its ring file, which says what happened.
	if (err ||
	    !output_end(&recorder->flusher.rounds.output,
			buffer_text(&recorder->flusher.flight.state_chunks), &recorder->ending) ||
	    !recorder->sink.is_file) {
		// After giving up its privileges, the process can still give back the memory.
		if (unlink(recorder->ring_path) && recorder->flusher.ring_fd >= 0)
			fallocate(recorder->ring_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
				  RING_FILE_LOG, INT64_MAX / 2);
	}
	close_ring_file(recorder);
	sink_close(&recorder->sink);
	if (recorder->flusher.is_orphaned)
		raw_syscall(SYS_exit_group, recorder->flusher.exit_status, 0, 0, 0);
	if (!err) {
		orphans_recover(recorder->ring_dir, 0);
		raise_flag(&recorder->done);
		await_flag(&recorder->counted, UINT64_MAX);
	}
	flusher_end_workers(&recorder->flusher);
	guard_before_return();
	return NULL;
}

int recorder_create(struct recorder **created, const struct settings *settings,
		    const struct output_path *target, struct family *family)
{
	struct recorder *recorder = pages_alloc(sizeof(*recorder));
	int err = -ENOMEM;

	if (recorder) {
		recorder->settings = settings;
		recorder->target = *target;
		recorder->id = random_id();
		recorder->pid = getpid();
		recorder->family = family;
		recorder->ring_fd = recorder->flusher.ring_fd = -1;
		err = spawn(&recorder->thread, run_thread, recorder);
	}
	if (err && family)
		family_tell(family, (struct child_entry){ 0, (uint64_t)getpid(), (uint64_t)-err });
	if (!err) {
		await_flag(&recorder->ready, UINT64_MAX);
		err = recorder->error;
		if (err)
			pthread_join(recorder->thread, NULL);
	}
	if (err) {
		if (recorder && recorder->problem[0])
			message("%s; not recording", recorder->problem);
		else if (err != -ECHILD)
			message("cannot start: %s; not recording", strerrordesc_np(-err));
		if (recorder)
			recorder_destroy(recorder);
		return err;
	}
	spawn_count(-thread_count(recorder));
	if (recorder->problem[0])
		message("%s", recorder->problem);
	if (recorder->ring_problem[0])
		message("%s", recorder->ring_problem);
	*created = recorder;
	return 0;
}

static uint64_t progress(const struct recorder *recorder)
{
	return atomic_load(&recorder->flusher.rounds.output.progress);
}

static bool await_unless_stalled(struct recorder *recorder)
{
	do {
		recorder->progress_seen = progress(recorder);
		if (await_flag(&recorder->done, STALL_NS))
			return true;
	} while (recorder->progress_seen != progress(recorder));
	return false;
}

static void join(struct recorder *recorder)
{
	// One more, since the count is zero if the last thread is calling exit(): the flusher must
	// not call it too.
	spawn_count(1 + thread_count(recorder));
	raise_flag(&recorder->counted);
	pthread_join(recorder->thread, NULL);
	spawn_count(-1);
	recorder->finished = true;
}

static void explain_loss(const struct recorder *recorder)
{
	static const char *const causes[] = {
		[OMITTED_IN_SWITCH] =
			("signal handlers recorded while their threads were switching "
			 "tasks, or were in a probe at a full ring"),
		[OMITTED_PAST_TASKS] = "more than 30,000 tasks were alive at once",
		[OMITTED_NO_RING] = "there was no memory or no ring for more threads",
		[OMITTED_TOO_DEEP] = "REC_KEEP is too small for a stack this deep",
	};
	uint64_t dropped = recorder->flusher.rounds.output.lost;

	for (size_t kind = 0; kind < ARRAY_SIZE(causes); kind++)
		if (recorder->ending.omitted[kind])
			message("%" PRIu64 " events were lost: %s", recorder->ending.omitted[kind],
				causes[kind]);
	if (dropped)
		message("%" PRIu64
			" events were lost to full rings; REC_FULL=wait loses none, and a "
			"larger REC_RING fewer",
			dropped);
}

int recorder_finish(struct recorder *recorder, enum ending_kind how)
{
	const char *path = recorder->sink.path;

	if (!atomic_load(&recorder->flusher.stopping)) {
		recorder->ending = (struct ending){ .kind = how, .end_ns = clock_now_ns() };
		flusher_stop(&recorder->flusher);
	} else if (how == ENDING_EXITED && recorder->progress_seen == progress(recorder)) {
		return -ETIMEDOUT; // the program has waited out this stall once already
	}
	if (!await_unless_stalled(recorder)) {
		message("%s has taken nothing for %d seconds, and is left unfinished", path,
			STALL_SECONDS);
		return -ETIMEDOUT;
	}
	join(recorder);

	uint64_t lost = recorder->flusher.rounds.output.lost + recorder->ending.lost;
	const struct flight *flight = &recorder->flusher.flight;
	int err = (int)recorder->ending.error;

	if (flight->failed)
		message("%" PRIu64 " of %" PRIu64 " snapshots could not be written beside %s: %s",
			flight->failed, flight->ended, path, strerrordesc_np(-flight->first_error));
	if (err && output_is_flight(&flight->rounds->output))
		message("cannot write %s: %s", path, strerrordesc_np(err));
	else if (err)
		message("cannot write %s: %s; %" PRIu64 " events were lost", path,
			strerrordesc_np(err), lost);
	else if (lost)
		explain_loss(recorder);
	else if (recorder->mapping.crowded)
		message("%s filled up (rings need up to %" PRIu64
			" KiB for each busy thread): nothing was lost, but a crash would have "
			"lost the last events",
			recorder->ring_dir, recorder->settings->ring_size >> 10);
	return -err;
}

void recorder_destroy(struct recorder *recorder)
{
	flusher_deinit(&recorder->flusher);
	mapping_deinit(&recorder->mapping,
		       recorder->error || recording_quiesce(flow_producer(self.flow)));
	pages_free(recorder, sizeof(*recorder));
}

void recorder_forget(struct recorder *recorder)
{
	if (!recorder->sink.private_table) {
		close_ring_file(recorder);
		sink_close(&recorder->sink);
	}
	mapping_forget();
}
