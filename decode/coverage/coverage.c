#include "coverage/coverage.h"

#include <fnmatch.h>

#include "coverage/line_trace.h"
#include "coverage/planned.h"
#include "coverage/variants.h"
#include "query/caveats.h"
#include "symbols/demangle.h"

#define WHO "the trace"

struct line_count {
	uint64_t passes; // of its block over it
	uint64_t runs;   // those that came from another line
};

// What has been counted for one struct code.
struct counts {
	struct line_count *lines; // by index in code->lines
	GHashTable *calls;        // from struct code_function to a number
};

struct counting {
	const struct query *query;
	struct pool *pool;
	struct coverage *coverage;
	const GPtrArray *wanted, *skipped;
	GHashTable *entered;       // the module_build() of each planned module that had a call
	struct debug_files *files; // for the modules that were not rebuilt
	GHashTable *counts;        // by struct code
	const struct code *last_code;
	struct counts *last_counts;
};

// A compiler splits a coroutine. The part that has its name is called once, and stands for it.
static bool ends_coroutine(const char *symbol)
{
	return g_str_has_suffix(symbol, ".destroy") || g_str_has_suffix(symbol, ".cleanup");
}

static bool continues_coroutine(const char *symbol)
{
	return g_str_has_suffix(symbol, ".resume") || g_str_has_suffix(symbol, ".actor") ||
	       ends_coroutine(symbol);
}

// Of the symbols of one function, the innermost variant names it. A thunk's is longer than any.
static bool names_better(const char *symbol, const char *other)
{
	unsigned rank = demangle_variant(symbol), other_rank = demangle_variant(other);

	return rank != other_rank ? rank > other_rank : strlen(symbol) < strlen(other);
}

static int by_line_and_identity(const void *a, const void *b)
{
	const struct covered_function *left = a, *right = b;

	return compare_u64(left->line, right->line) ?: strcmp(left->identity, right->identity);
}

static int by_number(const void *a, const void *b)
{
	const struct covered_line *left = a, *right = b;

	return compare_u64(left->number, right->number);
}

// A glob may match the whole path, or all that follows any slash.
static bool matches_any(const GPtrArray *globs, const char *path)
{
	EACH_POINTER (const char, glob, globs) {
		g_autofree char *inner = g_strconcat("*/", glob, NULL);

		if (!fnmatch(glob, path, 0) || !fnmatch(inner, path, 0))
			return true;
	}
	return false;
}

// Return: NULL if the file is not wanted.
static struct covered_file *file_get(struct counting *counting, const char *path, bool is_module)
{
	struct covered_file *file = g_tree_lookup(counting->coverage->files, path);

	if (file || (counting->wanted && !matches_any(counting->wanted, path)) ||
	    matches_any(counting->skipped, path))
		return file;
	file = pool_new(counting->pool, struct covered_file, 1);
	*file = (struct covered_file){ path, is_module,
				       pool_tree(counting->pool, by_line_and_identity),
				       pool_tree(counting->pool, by_number) };
	g_tree_insert(counting->coverage->files, (void *)path, file);
	return file;
}

static struct covered_line *line_get(struct pool *pool, struct covered_file *file, uint32_t number)
{
	struct covered_line wanted = { number }, *line = g_tree_lookup(file->lines, &wanted);

	if (!line) {
		line = pool_new(pool, struct covered_line, 1);
		*line = (struct covered_line){ number,
					       .parts = pool_array(pool, struct line_part) };
		g_tree_insert(file->lines, line, line);
	}
	return line;
}

static void add_function(struct counting *counting, const char *path, const char *module,
			 struct covered_function found)
{
	if (continues_coroutine(found.symbol))
		return;
	found.symbol = variant_whole(found.symbol);
	found.identity = variant_identity(found.symbol);

	struct covered_file *file = file_get(counting, found.line ? path : module, !found.line);
	struct covered_function *function = file ? g_tree_lookup(file->functions, &found) : NULL;

	if (function) {
		function->calls += found.calls;
		function->has_blocks |= found.has_blocks;
		if (names_better(found.symbol, function->symbol))
			function->symbol = found.symbol;
	} else if (file) {
		function = pool_take(counting->pool, g_memdup2(&found, sizeof(found)), g_free);
		g_tree_insert(file->functions, function, function);
	}
}

static void add_part(struct covered_line *line, struct line_part found)
{
	unsigned at = 0;

	for (; at < line->parts->len; at++) {
		struct line_part *part = &g_array_index(line->parts, struct line_part, at);

		if (part->column == found.column && part->rank == found.rank) {
			part->runs += found.runs;
			return;
		}
		if (part->column > found.column)
			break;
	}
	g_array_insert_val(line->parts, at, found);
}

static struct counts *counts_of(struct counting *counting, const struct code *code)
{
	struct counts *counts = g_hash_table_lookup(counting->counts, code);

	if (!counts) {
		counts = pool_new(counting->pool, struct counts, 1);
		counts->lines = pool_new(counting->pool, struct line_count, code->lines->len);
		counts->calls = pool_table(counting->pool, g_hash_table_new(NULL, NULL));
		g_hash_table_insert(counting->counts, (void *)code, counts);
	}
	return counts;
}

static uint64_t calls_of(const struct counts *counts, const struct code_function *function)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(counts->calls, function));
}

static void count_step(void *data, const struct traced_line *step)
{
	struct counting *counting = data;

	if (unlikely(step->code != counting->last_code)) {
		counting->last_code = step->code;
		counting->last_counts = counts_of(counting, step->code);
	}
	counting->last_counts->lines[step->line].passes += step->is_sure;
	counting->last_counts->lines[step->line].runs += step->is_sure && step->is_new;
}

// Return: the calls, by name index.
static uint64_t *replay_all(struct counting *counting, struct query *query)
{
	uint64_t *calls = g_new0(uint64_t, query->run->names->len);
	g_autofree struct variant *variants = variants_create(query->run);
	struct line_trace *tracer =
		line_trace_create(query, counting->coverage->codes, count_step, counting);
	struct replay *replay = query_replay(query, REPLAY_BY_THREAD);
	bool has_blocks = run_has(query->run, SITE_BLOCK);

	for (const struct event *event; (event = replay_next(replay));) {
		if (event->kind == EVENT_ENTER && frame_is_call(event_frame(event)))
			variants_count_call(calls, variants, event);
		if (has_blocks)
			line_trace_take(tracer, event);
	}
	return calls;
}

static void add_planned(struct counting *counting, const struct module *module, uint64_t address,
			uint64_t calls)
{
	struct planned_function found = planned_function_at(counting->files, module, address);

	add_function(counting, found.file, module->path,
		     (struct covered_function){ found.symbol, found.line, calls });
}

// Without the binary, only the trace says what the function is.
static void add_site(struct counting *counting, const struct site *site, uint64_t calls)
{
	add_function(counting, site->file, site->module->path,
		     (struct covered_function){ site->name->symbol, site->line, calls });
}

// Sites share names, so each name's calls are taken from @calls by the first.
static void credit_calls(struct counting *counting, const struct trace *trace, uint64_t *calls)
{
	EACH_POINTER (const struct site, site, trace->sites) {
		if (site->kind != SITE_FUNCTION || !site->module)
			continue;

		uint64_t count = calls[site->name->index];

		calls[site->name->index] = 0;
		if (site->module->is_planned) {
			if (count)
				g_hash_table_add(counting->entered,
						 (void *)module_build(site->module));
			if (count && debug_files_find(counting->files, site->module))
				add_planned(counting, site->module, site->address, count);
			else if (count)
				add_site(counting, site, count);
			continue;
		}

		const struct code *code = codes_find(counting->coverage->codes, site->module);
		const struct code_function *function = code_function_at(code, site->address);
		struct counts *counts = code ? counts_of(counting, code) : NULL;

		if (counts && function)
			g_hash_table_insert(counts->calls, (void *)function,
					    GSIZE_TO_POINTER(calls_of(counts, function) + count));
		else if (count)
			add_site(counting, site, count);
		counting->coverage->lacks_binary |= !code || (!function && count);
		if (!code)
			warn_of_missing_binary(counting->query, site->module);
		else if (!function && count)
			query_warn(counting->query,
				   "cannot tell which functions of %s are traced: it calls the "
				   "hooks in an unknown way",
				   code->path);
	}
}

// @ranks counts the parts of the block's function so far, by line and column.
static void add_block(struct counting *counting, const struct code *code,
		      const struct code_block *block, GHashTable *ranks)
{
	const struct counts *counts = counts_of(counting, code);

	for (uint32_t i = block->first_line; i < block->end_line; i++) {
		const struct code_line *from = code_line(code, i);
		struct covered_file *file = file_get(counting, from->file, false);
		void *place = GSIZE_TO_POINTER((uint64_t)from->line << 32 | from->column);
		uint32_t rank = GPOINTER_TO_UINT(g_hash_table_lookup(ranks, place));

		if (!file)
			continue;

		struct covered_line *line = line_get(counting->pool, file, from->line);

		g_hash_table_insert(ranks, place, GUINT_TO_POINTER(rank + 1));
		line->runs += counts->lines[i].runs;
		line->is_reached |= calls_of(counts, block->function) > 0;
		add_part(line, (struct line_part){ from->column, rank, counts->lines[i].passes });
	}
}

static void add_code(void *key, void *value, void *data)
{
	const struct code *code = key;
	struct counting *counting = data;
	g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) called = g_hash_table_new(NULL, NULL); // identities
	bool is_spare = false;

	EACH_POINTER (const struct code_function, function, code->functions) {
		uint64_t calls = calls_of(value, function);

		if (!function->entries->len)
			continue;
		if (calls)
			g_hash_table_add(called, (void *)variant_identity(function->symbol));
		add_function(counting, function->file, code->path,
			     (struct covered_function){ function->symbol, function->line, calls,
							code_first_block(code, function->address) !=
								NULL });
		if (!calls && !strcmp(function->symbol, "main"))
			caveats_add(counting->coverage->caveats,
				    "the call of main in %s was not recorded", code->path);
	}
	EACH_ELEMENT (const struct code_block, block, code->blocks) {
		if (block == (void *)code->blocks->data || block->function != block[-1].function) {
			g_hash_table_remove_all(ranks);
			// The lines of a function are those of the variants that did its work.
			is_spare = !calls_of(value, block->function) &&
				   (ends_coroutine(block->function->symbol) ||
				    g_hash_table_contains(
					    called, variant_identity(block->function->symbol)));
		}
		if (!is_spare)
			add_block(counting, code, block, ranks);
	}
}

static void add_plan(struct counting *counting, const struct module_plan *plan)
{
	g_autoptr(GArray) addresses = planned_addresses(counting->files, plan);

	EACH_ELEMENT (const uint64_t, address, addresses)
		add_planned(counting, plan->module, *address, 0);
	counting->coverage->lacks_binary |= !addresses;
	if (!addresses)
		warn_of_missing_binary(counting->query, plan->module);
	else if (addresses->len != plan->functions)
		caveats_add(counting->coverage->caveats, "%s has %s, but %s were traced",
			    plan->module->path,
			    human_amount(addresses->len + plan->skipped, "function").text,
			    human_count(plan->functions).text);
}

// Nothing is known of a function if any piece of it was skipped, unless another was called.
// @unknown holds those that have been counted.
static void remove_skipped(struct counting *counting, const struct module_plan *plan,
			   GHashTable *unknown)
{
	struct skipped_function skipped;

	for (struct cursor cur = cursor_of(plan->list); skipped_take(&cur, &skipped);) {
		struct planned_function found =
			planned_function_at(counting->files, plan->module, skipped.address);
		struct covered_file *file = file_get(
			counting, found.line ? found.file : plan->module->path, !found.line);
		struct covered_function wanted = { .line = found.line,
						   .identity = variant_identity(found.symbol) };
		const struct covered_function *function =
			file ? g_tree_lookup(file->functions, &wanted) : NULL;

		if (!file || (function && function->calls))
			continue;
		g_hash_table_add(unknown, g_strdup_printf("%u %s %s", found.line, wanted.identity,
							  file->path));
		g_tree_remove(file->functions, &wanted);
		if (!g_tree_nnodes(file->functions) && !g_tree_nnodes(file->lines))
			g_tree_remove(counting->coverage->files, file->path);
	}
}

// As with rebuilt ones, a library in which nothing ran is not reported.
static bool was_entered(const struct counting *counting, const struct module_plan *plan)
{
	return plan->module && (plan->functions || plan->skipped) &&
	       g_hash_table_contains(counting->entered, module_build(plan->module));
}

static void add_plans(struct counting *counting, const struct run *run)
{
	g_autoptr(GHashTable) unknown = text_table_create(NULL);

	EACH_VALUE (const struct module_plan, plan, run->plans)
		if (was_entered(counting, plan))
			add_plan(counting, plan);
	EACH_VALUE (const struct module_plan, plan, run->plans)
		if (was_entered(counting, plan))
			remove_skipped(counting, plan, unknown);
	counting->coverage->unknown = g_hash_table_size(unknown);
}

static void score(struct score *of_file, struct score *of_all, uint64_t runs)
{
	of_file->all++;
	of_all->all++;
	of_file->run += runs > 0;
	of_all->run += runs > 0;
}

static void finish_file(struct pool *pool, struct covered_file *file, struct scores *all)
{
	EACH_VALUE (const struct covered_function, function, file->functions) {
		struct covered_line *head = function->has_blocks && function->line
						    ? line_get(pool, file, function->line)
						    : NULL;

		score(&file->scores.functions, &all->functions, function->calls);
		if (head && !head->parts->len)
			head->runs += function->calls;
	}
	EACH_VALUE (const struct covered_line, line, file->lines) {
		score(&file->scores.lines, &all->lines, line->runs);
		for (unsigned i = 0; line->parts->len > 1 && i < line->parts->len; i++)
			score(&file->scores.parts, &all->parts, line_part(line, i)->runs);
	}
}

static void find_caveats(GPtrArray *caveats, const struct query *query)
{
	caveats_add_losses(caveats, query, WHO);
	caveats_add_extent(caveats, query, WHO);
	caveats_add_rules(caveats, query->run, WHO);
	EACH_POINTER (const struct trace, trace, query->run->traces) {
		if (trace->info.attached)
			caveats_add(caveats, "%s covers only the time that rectrace was attached",
				    trace->path);
		else if (trace->ending.kind == ENDING_STOPPED)
			caveats_add(caveats, "%s ends at rec_stop(), not with its process",
				    trace->path);
	}
}

struct coverage *coverage_create(struct query *query, const GPtrArray *wanted,
				 const GPtrArray *skipped)
{
	struct coverage *coverage = pool_new(query->pool, struct coverage, 1);
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) entered = g_hash_table_new(g_str_hash, g_str_equal);
	struct debug_files *files = debug_files_create(query->pool, query->run->options.debug_dirs);
	struct counting counting = { query,   query->pool, coverage, wanted,
				     skipped, entered,     files,    counts };

	*coverage = (struct coverage){
		.files = pool_tree(query->pool, (GCompareFunc)strcmp),
		.caveats = pool_pointers(query->pool, sentences_create()),
		.codes = codes_create(query->pool, query->run->options.debug_dirs),
	};

	g_autofree uint64_t *calls = replay_all(&counting, query);

	find_caveats(coverage->caveats, query);
	for (unsigned i = 0; i < query->run->traces->len; i++)
		credit_calls(&counting, query->run->traces->pdata[i], calls);
	g_hash_table_foreach(counts, add_code, &counting);
	add_plans(&counting, query->run);
	EACH_VALUE (struct covered_file, file, coverage->files)
		finish_file(query->pool, file, &coverage->scores);
	return coverage;
}
