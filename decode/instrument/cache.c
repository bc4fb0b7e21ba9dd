#include "instrument/cache.h"

#include "base/kept.h"
#include "common/base/crc.h"
#include "common/base/file.h"
#include "common/elf/elf.h"
#include "plan/planner.h"

static char *path_for(struct text file, unsigned wishes)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	struct elf_file elf;

	elf_file_init(&elf, file);

	struct text id = elf_file_build_id(&elf);
	uint64_t key[] = { wishes, file.size, crc_of(file) };

	g_checksum_update(sum, (const guchar *)key, sizeof(key));
	g_checksum_update(sum, (const guchar *)id.data, (gssize)id.size);
	return kept_path("plans", sum);
}

void cache_get_plan(struct buffer *out, struct text file, unsigned wishes)
{
	g_autofree char *path = path_for(file, wishes);
	struct plan plan;

	if (path && !file_slurp(path, out) && plan_open(&plan, buffer_text(out))) {
		kept_note_use(path);
		return;
	}
	buffer_deinit(out);
	planner_run(out, file, wishes);
	if (path && !out->failed)
		kept_store(path, buffer_text(out));
}
