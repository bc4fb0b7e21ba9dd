// Until the recording is open, the session holds the locks of control, of the loader's list and of
// the registry, taken in that order. So no module comes or goes, and no child gets half the
// patches. That order is safe only because no hook takes the registry's lock while nothing is
// recorded.
#include "sources/attach/session.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "common/base/file.h"
#include "common/plan/request.h"
#include "emit/put.h"
#include "lifecycle/attached.h"
#include "patch/fill.h"
#include "patch/patch.h"
#include "recording/message.h"
#include "recording/registry.h"
#include "sources/attach/earlier.h"
#include "sources/planned/instrument.h"
#include "thread/guard.h"
#include "thread/self.h"
#include "thread/spawn.h"

#define GET_MDWE 66 // of prctl(), from Linux 6.3 on
#define CONNECTION STDERR_FILENO

_Static_assert(ATTACH_PATCH_MAX == PLAN_PATCH_MAX, "patches are copied whole");

struct session {
	char planner[PLANNER_NAME_MAX]; // empty if nothing is instrumented
	struct settings settings;
	struct output_path target;
	bool is_open;
};

// The process that has a session, which a forked child is not.
static _Atomic pid_t owner;
static char socket_name[ATTACH_NAME_MAX];

// In a table of this thread's own, so that the program sees no descriptor and can close none.
static bool connect_to_rectrace(void)
{
	struct sockaddr_un address;
	socklen_t size = abstract_address(&address, socket_name);

	if (close_range(0, ~0u, CLOSE_RANGE_UNSHARE))
		return false;
	for (int fd = 0; fd < CONNECTION; fd++)
		raw_syscall(SYS_openat, AT_FDCWD, (long)"/", O_PATH, 0);
	return socket(AF_UNIX, SOCK_SEQPACKET, 0) == CONNECTION &&
	       !connect(CONNECTION, (const struct sockaddr *)&address, size) &&
	       peer_is_trusted(CONNECTION);
}

// These two run no code of the program, which may be being patched.
static void send_packet(const void *packet, size_t size)
{
	while (raw_syscall(SYS_write, CONNECTION, (long)packet, (long)size, 0) == -EINTR)
		continue;
}

// Appends it to @out, after its size. Return: its kind, or 0 once rectrace is gone.
static uint64_t receive_packet(struct buffer *out)
{
	char *room = (char *)buffer_reserve(out, sizeof(uint64_t) + ATTACH_PACKET_MAX);
	long size = -EINTR;

	while (room && size == -EINTR)
		size = raw_syscall(SYS_read, CONNECTION, (long)(room + sizeof(uint64_t)),
				   ATTACH_PACKET_MAX, 0);
	if (size < (long)sizeof(uint64_t))
		return 0;
	memcpy(room, &size, sizeof(size));
	out->size += sizeof(uint64_t) + (size_t)size;
	return load_u64(room + sizeof(uint64_t));
}

static struct text take_packet(struct cursor *packets)
{
	return cursor_take(packets, load_u64(cursor_take(packets, sizeof(uint64_t)).data));
}

static const char *take_string(struct cursor *packet)
{
	struct text text = cursor_text(packet);

	return text.size && !text.data[text.size - 1] ? text.data : "";
}

static bool receive_settings(struct session *session)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	char problem[PROBLEM_MAX] = "its librec is of another version than rectrace";

	if (receive_packet(&bytes) != ATTACH_SETTINGS)
		return false;

	struct cursor all = cursor_of(buffer_text(&bytes)), packet = cursor_of(take_packet(&all));
	bool is_good = true;

	cursor_take(&packet, sizeof(uint64_t));
	text_copy(session->planner, sizeof(session->planner), text_of(take_string(&packet)));

	const char *run = take_string(&packet);

	while (is_good && packet.left) {
		const struct setting *setting = setting_find(take_string(&packet));

		is_good = setting && settings_apply(&session->settings, setting, setting->variable,
						    take_string(&packet), problem);
	}
	if (session->settings.triggers.count && !session->settings.keep)
		session->settings.keep = KEEP_SIZE_DEFAULT;
	if (is_good && output_path_parse(&session->target, run, session->settings.output))
		return true;
	message("%s", problem);
	return false;
}

static bool can_write_code(void)
{
	// Those patches can never be taken out. rectrace cannot tell if the environment is hidden.
	if (instrument_is_on())
		message("`rectrace record` has instrumented it already; use that run's trace");
	else if (prctl(GET_MDWE, 0L, 0L, 0L, 0L) > 0)
		message("it has forbidden itself to write code (PR_SET_MDWE, which systemd's "
			"MemoryDenyWriteExecute sets); lift that, or build it with `rectrace cc`");
	else if (!patch_possible())
		message("patching is off in it (REC_PATCH=off), or the system refuses it; start it "
			"again without that");
	else
		return true;
	return false;
}

static int prepare_module(struct dl_phdr_info *info, size_t size, void *unused)
{
	struct image image = image_of(info);

	(void)size, (void)unused;
	instrument_prepare(&image);
	return 0;
}

// The rest of what is slow. Hook sites stay off, so that no thread stands in a thunk.
static void prepare_hooks(void)
{
	for (struct module *module = module_list(); module; module = module->next) {
		if (!module->pinned || !module->calls.size)
			continue;
		if (!module->origin)
			module_read_file(module);
		if (module->thunks && module->is_off)
			thunks_write(module, cells_thunk_form());
	}
}

// From here on they count as patched, since rectrace may write any number of them.
static void list_patches(struct trampolines *trampolines, struct buffer *patches,
			 struct buffer *moves)
{
	const struct plan *plan = &trampolines->plan;
	uintptr_t bias = trampolines->origin->bias, code = trampolines->module->start;

	for (size_t i = 0; i < plan->patch_count; i++) {
		const struct plan_patch *planned = &plan->patches[i];
		struct attach_patch patch = { bias + planned->address, planned->size };

		plan_patch_bytes(planned, bias, code, patch.bytes);
		memcpy(patch.original, planned->original, sizeof(patch.original));
		buffer_put(patches, &patch, sizeof(patch));
	}
	for (size_t i = 0; i < plan->move_count; i++) {
		struct attach_move move = { bias + plan->moves[i].address,
					    code + plan->moves[i].offset };

		buffer_put(moves, &move, sizeof(move));
	}
	trampolines->is_patched = true;
}

static uintptr_t offset_in_tls(const void *own)
{
	return (uintptr_t)own - (uintptr_t)__builtin_thread_pointer();
}

// Return: whether all patches are in. @threads then has the packets of ATTACH_THREAD.
static bool have_patched(struct buffer *threads)
{
	AUTO_BUFFER struct buffer patches = { 0 }, moves = { 0 };
	uint64_t kind;

	for (struct trampolines *each = trampolines_list(); each; each = each->next)
		if (trampolines_are_ready(each) && !each->is_patched)
			list_patches(each, &patches, &moves);
	if (patches.failed || moves.failed) {
		message("it has no memory left");
		return false;
	}

	struct attach_ready ready = {
		ATTACH_READY,
		(uint64_t)gettid(),
		offset_in_tls(&self.flow),
		(uintptr_t)patches.data,
		patches.size / sizeof(struct attach_patch),
		(uintptr_t)moves.data,
		moves.size / sizeof(struct attach_move),
	};

	send_packet(&ready, sizeof(ready));
	while ((kind = receive_packet(threads)) == ATTACH_THREAD)
		continue;
	return kind == ATTACH_OPEN;
}

// If rectrace has been killed just now, the threads run already.
static void open_recording(struct text threads)
{
	rings_are_borrowed = true;
	attached_open();
	for (struct cursor packets = cursor_of(threads); packets.left;) {
		struct text packet = take_packet(&packets);
		const struct attach_thread *thread = (const void *)packet.data;

		if (packet.size < sizeof(*thread))
			continue;

		struct attach_store store = {
			ATTACH_STORE, thread->thread_pointer + offset_in_tls(&self.view),
			earlier_enter(thread,
				      (packet.size - sizeof(*thread)) / sizeof(*thread->frames))
		};

		if (store.value)
			send_packet(&store, sizeof(store));
	}
	rings_are_borrowed = false;
}

// The loader holds its list still for as long as it calls this.
static int start_with_modules_held(struct dl_phdr_info *info, size_t size, void *argument)
{
	AUTO_BUFFER struct buffer threads = { 0 };
	struct session *session = argument;

	(void)info, (void)size;
	if (*session->planner) {
		instrument_begin(session->planner);
		dl_iterate_phdr(prepare_module, NULL);
	}
	registry_lock();
	prepare_hooks();
	session->is_open = have_patched(&threads);
	if (session->is_open)
		open_recording(buffer_text(&threads));
	if (*session->planner)
		(session->is_open ? instrument_catch_up : instrument_undo)();
	registry_unlock();
	return 1;
}

// If the program's last thread ends meanwhile, that calls exit(), which stops the recording.
static void wait_for_hang_up(void)
{
	AUTO_BUFFER struct buffer ignored = { 0 };
	bool is_uncounted = spawn_count_unless_last(-1);

	// If it has ended already, this one does what glibc would have done there.
	if (!is_uncounted && spawn_is_last()) {
		spawn_count(-1);
		guard_before_return();
		exit(EXIT_SUCCESS);
	}
	while (receive_packet(&ignored))
		ignored.size = 0;
	while (is_uncounted && !spawn_count_unless_last(1))
		pause();
}

static void serve(struct session *session)
{
	if (!connect_to_rectrace() || !receive_settings(session))
		return;

	bool instruments = *session->planner;

	spawn_count(0); // asks the loader, before any lock is held
	if ((instruments && !can_write_code()) ||
	    attached_begin(&session->settings, &session->target,
			   instruments ? instrument_undo : NULL))
		return;
	dl_iterate_phdr(start_with_modules_held, session);
	attached_go_on();
	if (session->is_open) {
		send_packet(&(uint64_t){ ATTACH_OPENED }, sizeof(uint64_t));
		wait_for_hang_up();
	}
	attached_end(instruments ? instrument_end : NULL);
}

static void *run_session(void *unused)
{
	struct session session = { 0 };

	guard_forever();
	prctl(PR_SET_NAME, "librec-attach");
	settings_init(&session.settings);
	serve(&session);
	settings_deinit(&session.settings);
	owner = 0;
	guard_before_return();
	return unused;
}

int session_start(const char *socket)
{
	pid_t pid = getpid();
	pthread_t thread;

	if (atomic_exchange(&owner, pid) == pid)
		return -EBUSY;
	text_copy(socket_name, sizeof(socket_name),
		  (struct text){ socket, strnlen(socket, ATTACH_NAME_MAX) });

	int err = spawn(&thread, run_session, NULL);

	if (err)
		owner = 0;
	else
		pthread_detach(thread);
	return err;
}
