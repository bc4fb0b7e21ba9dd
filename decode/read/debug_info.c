#include "read/debug_info.h"

#include "symbols/code.h"

// Takes over @string.
static const char *keep(struct run *run, char *string)
{
	const char *kept = g_string_chunk_insert_const(run->strings, string);

	g_free(string);
	return kept;
}

static void find_symbol(struct debug_files *files, struct run *run, struct site *site)
{
	struct debug_file *file = debug_files_find(files, site->module);
	char *symbol = file ? debug_file_function(file, &site->address) : NULL;

	if (symbol) {
		site->symbol = keep(run, symbol);
		site->completed = true;
	}
}

static bool find_line(struct debug_file *file, struct run *run, uint64_t address,
		      bool of_definition, const char **path, uint32_t *line)
{
	struct source_line found = { 0 };

	if (file)
		found = dwarf_lines_find(debug_file_lines(file), address, of_definition);
	if (!found.file)
		return false;
	*path = keep(run, found.file);
	*line = found.line;
	return true;
}

static void find_lines(struct debug_files *files, struct run *run, struct site *site)
{
	if (!site->line)
		site->completed |= find_line(debug_files_find(files, site->module), run,
					     site->address, true, &site->file, &site->line);
	// The return address may belong to the line after the call.
	if (!site->caller_line)
		site->completed |= find_line(debug_files_find(files, site->caller_module), run,
					     site->caller_address - 1, false, &site->caller_file,
					     &site->caller_line);
}

static void complete_block(struct codes *codes, struct run *run, struct site *site)
{
	const struct code *code = codes_find(codes, site->module);
	const struct code_block *block = code_block_at(code, site->address);
	const struct code_line *start = code_block_start(code, block);

	if (block && !site->symbol[0]) {
		site->symbol = keep(run, g_strdup(block->function->symbol));
		site->completed = true;
	}
	if (block && block->probe_file && !site->file) {
		site->file = block->probe_file;
		site->completed = true;
	}
	if (start && !site->line) {
		site->file = start->file;
		site->line = start->line;
		site->completed = true;
	}
}

static void warn_of_nameless(struct run *run, const struct module *module)
{
	if (module->build_id[0])
		run_warn(run,
			 "%s has no symbols, so its functions go by their offsets; --debug-dir "
			 "names a folder with its debug file or an unstripped copy (build id %s)",
			 module->path, module->build_id);
	else
		run_warn(run,
			 "%s has no symbols and no build id, so its functions go by their offsets",
			 module->path);
}

void debug_info_complete(struct run *run, const struct run_options *options)
{
	struct pool *pool = pool_create();
	struct debug_files *files = debug_files_create(pool, options->debug_dirs);
	struct codes *codes = codes_create(pool, options->debug_dirs);
	const struct module *warned = NULL;

	EACH_POINTER (const struct trace, trace, run->traces) {
		EACH_POINTER (struct site, site, trace->sites) {
			if (site->kind == SITE_BLOCK &&
			    (!site->symbol[0] || (options->lines && !site->line)))
				complete_block(codes, run, site);
			if (site->kind != SITE_FUNCTION || !site->module)
				continue;
			if (!site->symbol[0])
				find_symbol(files, run, site);
			if (!site->symbol[0] && site->module != warned)
				warn_of_nameless(run, warned = site->module);
			if (options->lines)
				find_lines(files, run, site);
		}
	}
	pool_destroy(pool);
}

void debug_info_put(const struct trace *trace, struct buffer *entries)
{
	EACH_POINTER (const struct site, site, trace->sites) {
		if (!site->completed)
			continue;
		entry_put(entries, ENTRY_SOURCE,
			  &(struct source_entry){
				  .site = site->id,
				  .name = text_of(site->symbol),
				  .file = text_of(site->file),
				  .line = site->line,
				  .caller_file = text_of(site->caller_file),
				  .caller_line = site->caller_line,
				  .address = site->address,
			  });
	}
}
