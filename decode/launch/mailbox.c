#include "launch/mailbox.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"
#include "render/message.h"

#define POLL_US 2000
#define PATIENCE_MS 5000
#define SNAPSHOT_PATIENCE_MS 300000

static int ring_fd = -1;

static char **lines_of(int pid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	g_autofree char *text = NULL;
	g_autoptr(GError) error = NULL;

	if (!g_file_get_contents(path, &text, NULL, &error)) {
		if (error->code == G_FILE_ERROR_NOENT)
			fail("there is no process %d", pid);
		fail("process %d belongs to another user; only its own can control it", pid);
	}
	return g_strsplit(text, "\n", -1);
}

// Return: a glob for the ring files that @pid has made. They bear its id in its own namespace.
static char *own_rings(int pid)
{
	g_auto(GStrv) lines = lines_of(pid, "status");
	g_autofree char *id = g_strdup_printf("%d", pid);
	const char *own = id;

	for (char **line = lines; *line; line++)
		if (g_str_has_prefix(*line, "NStgid:\t"))
			own = strrchr(*line, '\t') + 1;
	return g_strdup_printf(RING_FILE_PREFIX "*-%s-*" RING_FILE_SUFFIX, own);
}

// Through its root, since it may be in a container.
static int open_as_seen_by(int pid, const char *file)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/root%s", pid, file);
	int fd = open(path, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0 && errno != ENOENT)
		fail("cannot open %s, the ring file of process %d: %s", file, pid,
		     g_strerror(errno));
	return fd;
}

// A process also maps a page of its parent's ring file, and those of the dead that it recovers.
static int open_rings(int pid)
{
	g_auto(GStrv) lines = lines_of(pid, "maps");
	g_autofree char *own = own_rings(pid);

	for (char **line = lines; *line; line++) {
		const char *file = strchr(*line, '/');

		if (!file || !g_pattern_match_simple(own, strrchr(file, '/') + 1))
			continue;

		int fd = open_as_seen_by(pid, file);

		if (fd < 0)
			continue;
		if (file_is_locked(fd, LOCK_RECORDING))
			return fd;
		close(fd);
	}
	g_autofree char *list = g_strdup_printf("/proc/%d/task/%d/children", pid, pid);
	g_autofree char *children = NULL;

	if (g_file_get_contents(list, &children, NULL, NULL) && *children)
		say_always(
			"process %d has started %s; under `rectrace record` or a shell, give the "
			"program's own pid",
			pid, g_strchomp(children));
	fail("process %d is not recording, or has no ring file. Start it with REC_OUTPUT set; with "
	     "REC_PAUSED=1 too, it waits for `rectrace ctl PID resume`",
	     pid);
}

struct ring_file_header *mailbox_open(int pid)
{
	struct stat status = { 0 };

	ring_fd = open_rings(pid);
	fstat(ring_fd, &status);

	struct ring_file_header *header =
		(uint64_t)status.st_size < RING_FILE_LOG
			? MAP_FAILED
			: mmap(NULL, sizeof(*header), PROT_READ | PROT_WRITE, MAP_SHARED, ring_fd,
			       0);

	// The magic is zeroed once some of the file's pages have had to be private ones.
	if (header == MAP_FAILED || (header->magic && !is_ring_file_magic(header->magic)))
		fail("process %d runs another version of librec; use the rectrace that came with "
		     "it",
		     pid);
	if (!file_lock(ring_fd, LOCK_ASKING, SNAPSHOT_PATIENCE_MS))
		fail("another `rectrace ctl` is still waiting for process %d", pid);
	return header;
}

static void wait_for_answer(const struct mailbox *mailbox, int pid)
{
	int patience_ms =
		mailbox->request.kind == REQUEST_SNAPSHOT ? SNAPSHOT_PATIENCE_MS : PATIENCE_MS;
	gint64 deadline = g_get_monotonic_time() + patience_ms * G_TIME_SPAN_MILLISECOND;

	for (bool alive = true;; sleep_us(POLL_US)) {
		// ORDER(mailbox_wait:A), pairs with mailbox_answer:A.
		if (atomic_load(&mailbox->answered) == atomic_load(&mailbox->asked))
			return;
		if (!alive)
			fail("process %d stopped recording before it answered", pid);
		if (g_get_monotonic_time() > deadline)
			fail("process %d has not answered for %d seconds: it may be stopped, or "
			     "its disk stalled. The request stands",
			     pid, patience_ms / 1000);
		alive = file_is_locked(ring_fd, LOCK_RECORDING);
	}
}

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

static void take_only_trigger(struct answer_rest *rest, const struct answer *answer)
{
	struct trigger_settings *trigger = rest->triggers.items;

	*trigger = (struct trigger_settings){ "",
					      answer->longer_ns,
					      answer->before_ns,
					      answer->after_ns,
					      answer->cooldown_ns,
					      answer->max };
	memcpy(trigger->name, answer->trigger_name, sizeof(trigger->name));
	rest->triggers.count = !!*trigger->name;
	rest->fired[0] = answer->triggered;
}

const struct whole_answer *mailbox_ask(struct ring_file_header *header, int pid,
				       const struct request *request)
{
	static struct whole_answer answer;
	struct mailbox *mailbox = &header->mailbox;

	wait_for_answer(mailbox, pid); // to an asker that gave up
	mailbox->request = *request;
	// ORDER(mailbox_ask:A), pairs with mailbox_look:A.
	atomic_fetch_add(&mailbox->asked, 1);
	wait_for_answer(mailbox, pid);
	answer.first = mailbox->answer;
	// Its file may have no room behind the pages that 0.1.0 knew.
	if (header->magic != RING_FILE_MAGIC_1)
		answer.rest = header->answer_rest;
	if (!answer.rest.is_given)
		take_only_trigger(&answer.rest, &answer.first);
	answer.rest.triggers.count = MIN(answer.rest.triggers.count, TRIGGERS_MAX);
	for (size_t i = 0; i < answer.rest.triggers.count; i++)
		TERMINATE(answer.rest.triggers.items[i].name);
	TERMINATE(answer.first.problem);
	TERMINATE(answer.first.choices.sampled);
	TERMINATE(answer.first.filter);
	TERMINATE(answer.first.snapshot);
	return &answer;
}
