#include "export/timeline_target.h"

#include <inttypes.h>

// Linux gives out no pid or tid this high.
#define FIRST_SPARE_ID (1u << 22)
#define COMMAND_SHOWN 4096

struct ids {
	GHashTable *taken;
	uint32_t spare;
};

// Viewers take equal ids for the same thread or process, but the kernel reuses them, exec keeps
// them, and every container has a process 1.
static uint32_t claim_id(struct ids *ids, uint64_t wanted)
{
	if (wanted && wanted < FIRST_SPARE_ID && g_hash_table_add(ids->taken, (void *)wanted))
		return (uint32_t)wanted;
	return ids->spare++;
}

static void number_threads(struct canvas *canvas, const struct trace *trace, uint32_t pid,
			   struct ids *ids)
{
	bool has_main = false;

	for (unsigned i = 0; i < trace->threads->len; i++) {
		const struct thread *thread = trace->threads->pdata[i];
		bool is_main = !has_main && !thread->is_task && thread->tid == trace->info.pid;

		canvas->tids[thread->index] =
			is_main ? pid : claim_id(ids, thread->is_task ? 0 : thread->tid);
		has_main |= is_main;
	}
}

void canvas_init(struct canvas *canvas, const struct run *run, struct out *out)
{
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	struct ids ids = { taken, FIRST_SPARE_ID };

	*canvas = (struct canvas){
		.out = out,
		.pids = g_new(uint32_t, run->traces->len),
		.tids = g_new(uint32_t, run->threads->len),
		.site_bases = g_new(size_t, run->traces->len),
	};
	for (unsigned i = 0; i < run->traces->len; i++) {
		const struct trace *trace = run->traces->pdata[i];

		canvas->pids[i] = claim_id(&ids, trace->info.pid);
		canvas->site_bases[i] = canvas->site_count;
		canvas->site_count += trace->sites->len;
		number_threads(canvas, trace, canvas->pids[i], &ids);
	}
}

void canvas_deinit(struct canvas *canvas)
{
	g_free(canvas->pids);
	g_free(canvas->tids);
	g_free(canvas->site_bases);
}

void canvas_turn_to(struct canvas *canvas, const struct thread *thread)
{
	const GPtrArray *traces = thread->trace->run->traces;

	while (traces->pdata[canvas->process] != thread->trace)
		canvas->process = (canvas->process + 1) % traces->len;
	canvas->thread = thread;
	canvas->pid = canvas->pids[canvas->process];
	canvas->tid = canvas->tids[thread->index];
	canvas->first_site = canvas->site_bases[canvas->process];
}

char *canvas_process_name(const struct canvas *canvas)
{
	const struct process_info *info = &canvas->thread->trace->info;
	g_autofree char *path =
		g_strndup(info->command.size ? info->command.data : "", COMMAND_SHOWN);
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	if (canvas->pid == info->pid)
		return g_strdup(name);
	return g_strdup_printf("%s (pid %" PRIu64 ")", name, info->pid);
}

char *command_line_of(const struct trace *trace)
{
	struct text command = trace->info.command;
	GString *line = g_string_new(NULL);

	for (size_t i = 0; i < min_u64(command.size, COMMAND_SHOWN); i++)
		g_string_append_c(line, command.data[i] ? command.data[i] : ' ');
	if (command.size > COMMAND_SHOWN)
		g_string_append(line, "...");
	return g_strchomp(g_string_free(line, false));
}
