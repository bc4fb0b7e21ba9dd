#include "attach/process.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/each.h"

// Of /proc/PID/stat, counted from the one after the name.
#define EXIT_CODE_FIELD 49

// PIDFD_GET_INFO, as Linux 6.15 has it.
struct handle_info {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t exit_code;
};

#define HANDLE_GET_INFO _IOWR(0xff, 11, struct handle_info)
#define HANDLE_INFO_EXIT 8

static char *read_sized(pid_t id, const char *file, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", id, file);
	char *contents = NULL;

	return g_file_get_contents(path, &contents, size, NULL) ? contents : NULL;
}

char *proc_read(pid_t id, const char *file)
{
	return read_sized(id, file, NULL);
}

char *proc_status(pid_t id, const char *key)
{
	g_autofree char *status = proc_read(id, "status");
	g_autofree char *label = g_strdup_printf("\n%s:\t", key);
	const char *line = status ? strstr(status, label) : NULL;

	if (!line)
		return g_strdup("");
	line += strlen(label);
	return g_strndup(line, strcspn(line, "\n"));
}

uint64_t proc_status_number(pid_t id, const char *key)
{
	g_autofree char *value = proc_status(id, key);

	return strtoull(value, NULL, 10);
}

char proc_state(pid_t id)
{
	g_autofree char *value = proc_status(id, "State");

	return (char)(*value ? *value : 'X');
}

char *proc_variable(pid_t id, const char *name)
{
	size_t size = 0, length = strlen(name);
	g_autofree char *all = read_sized(id, "environ", &size);

	for (size_t at = 0; at < size; at += strlen(all + at) + 1)
		if (!strncmp(all + at, name, length) && all[at + length] == '=')
			return all[at + length + 1] ? g_strdup(all + at + length + 1) : NULL;
	return NULL;
}

GArray *process_threads(const struct process *process)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", process->pid);
	g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
	GArray *threads = g_array_new(false, false, sizeof(pid_t));

	for (const char *name; folder && (name = g_dir_read_name(folder));) {
		pid_t tid = (pid_t)strtol(name, NULL, 10);

		g_array_append_val(threads, tid);
	}
	return threads;
}

static void area_deinit(void *area)
{
	g_free(((struct area *)area)->path);
}

static char *next_word(char *at)
{
	at += strcspn(at, " ");
	return at + strspn(at, " ");
}

GArray *process_areas(const struct process *process)
{
	g_autofree char *maps = proc_read(process->pid, "maps");
	GArray *areas = g_array_new(false, false, sizeof(struct area));
	char *rest = maps;

	g_array_set_clear_func(areas, area_deinit);
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		char *rights = next_word(line), *offset = next_word(rights);
		struct area area = {
			.start = strtoull(line, NULL, 16),
			.end = strtoull(line + strcspn(line, "-") + 1, NULL, 16),
			.offset = strtoull(offset, NULL, 16),
			.is_code = rights[2] == 'x',
			.path = g_strdup(next_word(next_word(next_word(offset)))),
		};

		g_array_append_val(areas, area);
	}
	return areas;
}

const struct area *areas_find(const GArray *areas, uint64_t address)
{
	EACH_ELEMENT (const struct area, area, areas)
		if (address >= area->start && address < area->end)
			return area;
	return NULL;
}

bool process_read(const struct process *process, uint64_t address, void *data, size_t size)
{
	return pread(process->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool process_write(const struct process *process, uint64_t address, const void *data, size_t size)
{
	return pwrite(process->memory, data, size, (off_t)address) == (ssize_t)size;
}

bool process_await_end(const struct process *process, int patience_ms)
{
	return poll(&(struct pollfd){ process->handle, POLLIN }, 1, patience_ms) > 0;
}

// /proc has it until the parent has waited, and a newer kernel keeps it after that.
static bool find_exit_code(const struct process *process, int *code)
{
	g_autofree char *stat = proc_read(process->pid, "stat");
	char *at = stat ? strrchr(stat, ')') : NULL;
	struct handle_info info = { HANDLE_INFO_EXIT };

	if (!ioctl(process->handle, HANDLE_GET_INFO, &info) && info.mask & HANDLE_INFO_EXIT) {
		*code = info.exit_code;
		return true;
	}
	if (!at || at[2] != 'Z')
		return false;
	for (int field = 0; field <= EXIT_CODE_FIELD; field++)
		at = next_word(at);
	*code = (int)strtol(at, NULL, 10);
	return true;
}

struct ending process_ending(const struct process *process)
{
	int code;

	if (!find_exit_code(process, &code))
		return (struct ending){ ENDING_UNKNOWN };
	if (WIFSIGNALED(code))
		return (struct ending){ ENDING_SIGNALED, (uint64_t)WTERMSIG(code) };
	return (struct ending){ ENDING_EXITED, (uint64_t)WEXITSTATUS(code) + 1 };
}
