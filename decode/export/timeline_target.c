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

static void number_threads(struct timeline_target *target, const struct trace *trace, uint32_t pid,
			   struct ids *ids)
{
	bool has_main = false;

	EACH_POINTER (const struct thread, thread, trace->threads) {
		bool is_main = !has_main && !thread->is_task && thread->tid == trace->info.pid;

		target->tids[thread->index] =
			is_main ? pid : claim_id(ids, thread->is_task ? 0 : thread->tid);
		has_main |= is_main;
	}
}

void target_init(struct timeline_target *target, const struct query *query, struct out *out)
{
	const struct run *run = query->run;
	g_autoptr(GHashTable) taken = g_hash_table_new(NULL, NULL);
	struct ids ids = { taken, FIRST_SPARE_ID };

	*target = (struct timeline_target){
		.out = out,
		.pids = pool_new(query->pool, uint32_t, run->traces->len),
		.tids = pool_new(query->pool, uint32_t, run->threads->len),
		.site_bases = pool_new(query->pool, size_t, run->traces->len),
	};
	EACH_POINTER (const struct trace, trace, run->traces) {
		target->pids[trace->index] = claim_id(&ids, trace->info.pid);
		target->site_bases[trace->index] = target->site_count;
		target->site_count += trace->sites->len;
		number_threads(target, trace, target->pids[trace->index], &ids);
	}
}

void target_turn_to(struct timeline_target *target, const struct thread *thread)
{
	target->process = thread->trace->index;
	target->thread = thread;
	target->pid = target->pids[target->process];
	target->tid = target->tids[thread->index];
	target->first_site = target->site_bases[target->process];
}

char *target_process_name(const struct timeline_target *target)
{
	const struct process_info *info = &target->thread->trace->info;
	g_autofree char *path =
		g_strndup(info->command.size ? info->command.data : "", COMMAND_SHOWN);
	const char *name = file_name(path);

	if (target->pid == info->pid)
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
