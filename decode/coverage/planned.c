#include "coverage/planned.h"

#include "common/base/file.h"
#include "plan/planner.h"

// Return: false if @module's instructions are not to be found. A debug file has none.
static bool plan_again(struct buffer *out, struct debug_files *files, const struct module *module)
{
	struct debug_file *found = debug_files_find(files, module);
	struct debug_file *binary = found ? debug_file_open(module->path) : NULL;
	const struct elf_file *elf = found ? debug_file_elf(found) : NULL;

	if (binary && text_equal(elf_file_build_id(debug_file_elf(binary)), elf_file_build_id(elf)))
		elf = debug_file_elf(binary);
	else if (elf && !elf_file_section(elf, ".text", NULL).size)
		elf = NULL;
	if (elf)
		planner_run(out, elf->bytes, WISH_FUNCTIONS);
	debug_file_close(binary);
	return elf;
}

// @seen holds the addresses that are not to be added.
static void add_address(GArray *addresses, GHashTable *seen, uint64_t address)
{
	if (g_hash_table_add(seen, GSIZE_TO_POINTER(address)))
		g_array_append_val(addresses, address);
}

GArray *planned_addresses(struct debug_files *files, const struct module_plan *recorded)
{
	AUTO_BUFFER struct buffer bytes = { 0 };
	struct skipped_function function;
	struct plan plan;

	if (!plan_again(&bytes, files, recorded->module) || !plan_open(&plan, buffer_text(&bytes)))
		return NULL;

	GArray *addresses = g_array_new(false, false, sizeof(uint64_t));
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

	// Which of them were skipped is for the trace to say.
	for (struct cursor cur = cursor_of(recorded->list); skipped_take(&cur, &function);)
		g_hash_table_add(seen, GSIZE_TO_POINTER(function.address));
	for (size_t i = 0; i < plan.site_count; i++)
		if (plan.sites[i].kind == PLAN_ENTER)
			add_address(addresses, seen, plan.sites[i].function);
	for (struct cursor cur = cursor_of(plan.skipped); skipped_take(&cur, &function);)
		add_address(addresses, seen, function.address);
	return addresses;
}

struct planned_function planned_function_at(struct debug_files *files, const struct module *module,
					    uint64_t address)
{
	struct debug_file *file = debug_files_find(files, module);
	g_autofree char *symbol = file ? debug_file_function(file, &address, false) : NULL;
	struct source_line place = { 0 };

	if (symbol)
		place = dwarf_lines_find(debug_file_lines(file), address, true);
	else
		symbol = offset_text(module->path, address);

	g_autofree char *path = place.file;

	return (struct planned_function){ g_intern_string(symbol), g_intern_string(path),
					  place.line };
}
