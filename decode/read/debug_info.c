#include "read/debug_info.h"

#include "symbols/code.h"
#include "symbols/debuginfod.h"

// A followed run keeps it, so that no file is searched for or fetched twice.
struct debug_search {
	struct pool *pool;
	struct debug_files *files;
	struct codes *codes;
	GHashTable *nameless; // the paths of the modules that have functions without names
};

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
	char *symbol =
		file ? debug_file_function(file, &site->address, site->module->is_planned) : NULL;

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

static void warn_of_servers(struct run *run, struct fetch_failure failure)
{
	if (failure.count)
		run_warn(run, "DEBUGINFOD_URLS gave no debug file for %s%s%s: %s", failure.path,
			 failure.count > 1 ? " and " : "",
			 failure.count > 1 ? human_amount(failure.count - 1, "other module").text
					   : "",
			 debuginfod_explain(failure.error));
}

static struct debug_search *search_create(const struct run_options *options)
{
	struct pool *pool = pool_create();
	struct debug_search *search = pool_new(pool, struct debug_search, 1);

	search->pool = pool;
	search->files = debug_files_create(pool, options->debug_dirs);
	search->codes = codes_create(pool, options->debug_dirs);
	search->nameless = pool_table(pool, text_table_create(NULL));
	return search;
}

static bool is_newly_nameless(struct debug_search *search, const struct module *module)
{
	return g_hash_table_add(search->nameless,
				g_strconcat(module->build_id, module->path, NULL));
}

void debug_info_complete(struct run *run, const struct run_options *options)
{
	struct debug_search *search = run->search = run->search ?: search_create(options);
	unsigned failures = debug_files_failure(search->files).count;
	const struct module *last = NULL;

	EACH_POINTER (const struct trace, trace, run->traces) {
		EACH_POINTER (struct site, site, trace->sites) {
			if (site->name)
				continue;
			if (site->kind == SITE_BLOCK &&
			    (!site->symbol[0] || (options->lines && !site->line)))
				complete_block(search->codes, run, site);
			if (site->kind != SITE_FUNCTION || (!site->module && !site->imported))
				continue;
			if (site->module && site->module->is_idle)
				continue;
			if (!site->symbol[0] && site->module)
				find_symbol(search->files, run, site);
			if (!site->symbol[0] && site->module && site->module != last &&
			    is_newly_nameless(search, last = site->module))
				g_ptr_array_add(run->nameless, (void *)last);
			if (options->lines)
				find_lines(search->files, run, site);
		}
	}
	if (debug_files_failure(search->files).count > failures)
		warn_of_servers(run, debug_files_failure(search->files));
	if (!run->followed)
		debug_info_release(run);
}

void debug_info_release(struct run *run)
{
	if (run->search)
		pool_destroy(run->search->pool);
	run->search = NULL;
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
