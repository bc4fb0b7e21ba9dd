// Coverage for people, and as JSON.
#include "base/units.h"
#include "cmd/cover_output.h"
#include "model/source_text.h"
#include "read/names.h"
#include "read/spelling.h"
#include "render/labels.h"
#include "render/message.h"
#include "render/results.h"
#include "symbols/demangle.h"

#define COUNTS_WIDTH 15
#define SHARE_WIDTH 6
#define PLACE_WIDTH 13

struct listing {
	struct out *out;
	const struct query *query;
	const struct trace *trace; // the newest
	GHashTable *texts;
	const char *heading;
	const struct covered_file *file; // of the last entry
	size_t count, limit;
	GHashTable *names; // from a struct covered_function to its struct name
};

static void put_score(struct out *out, struct score score)
{
	struct human counts =
		human_printf("%s/%s", human_count(score.run).text, human_count(score.all).text);

	out_printf(out, "%*s %*s  ", COUNTS_WIDTH, score.all ? counts.text : "-", SHARE_WIDTH,
		   score.all ? human_share(score.run, score.all).text : "");
}

static void put_row(struct out *out, const struct coverage *coverage, const struct scores *scores,
		    const char *title)
{
	if (coverage->lacks_binary)
		out_printf(out, "%*s of ?    ", COUNTS_WIDTH,
			   human_count(scores->functions.run).text);
	else
		put_score(out, scores->functions);
	if (coverage->scores.lines.all)
		put_score(out, scores->lines);
	out_safe(out, "%s\n", title);
}

static void put_table(struct out *out, const struct coverage *coverage)
{
	int width = COUNTS_WIDTH + 1 + SHARE_WIDTH;

	out_styled(out, STYLE_BOLD, "%*s  ", width, "FUNCTIONS");
	if (coverage->scores.lines.all)
		out_styled(out, STYLE_BOLD, "%*s  ", width, "LINES");
	out_safe_styled(out, STYLE_BOLD, "FILE\n");
	EACH_VALUE (const struct covered_file, file, coverage->files)
		put_row(out, coverage, &file->scores, source_path_shown(file->path));
	if (g_tree_nnodes(coverage->files) > 1)
		put_row(out, coverage, &coverage->scores, "(all)");
}

// Return: false past the limit.
static bool begin_entry(struct listing *listing, const struct covered_file *file,
			struct human place)
{
	struct out *out = listing->out;
	bool fits = listing->count++ < listing->limit;

	if (fits && file != listing->file) {
		out_char(out, '\n');
		out_safe_styled(out, STYLE_BOLD, "%s in %s\n", listing->heading,
				source_path_shown(file->path));
		listing->file = file;
	}
	if (fits)
		out_printf(out, "  %-*s  ", PLACE_WIDTH, place.text);
	return fits;
}

static void put_function(struct listing *listing, const struct covered_file *file,
			 const struct covered_function *function)
{
	if (function->calls ||
	    !begin_entry(listing, file, human_printf(function->line ? "%u" : "?", function->line)))
		return;

	out_string(listing->out, "function ");
	put_name(listing->out, g_hash_table_lookup(listing->names, function),
		 PLACE_WIDTH + strlen("    function "));
	out_char(listing->out, '\n');
}

static void put_source(struct listing *listing, const struct covered_file *file, uint32_t number)
{
	out_escaped_text(
		listing->out,
		source_text(listing->texts, listing->query, listing->trace, file->path, number),
		ESCAPE_TERMINAL);
	out_char(listing->out, '\n');
}

static void put_parts(struct listing *listing, const struct covered_file *file,
		      const struct covered_line *line)
{
	uint32_t listed = UINT32_MAX;

	EACH_ELEMENT (const struct line_part, part, line->parts) {
		if (part->runs || part->column == listed)
			continue;
		listed = part->column;
		if (!begin_entry(listing, file, human_printf("%u:%u", line->number, part->column)))
			continue;
		out_string(listing->out, "part of: ");
		put_source(listing, file, line->number);
	}
}

// The lines of a function that was never called are not listed again.
static bool is_missed(GTreeNode *node)
{
	const struct covered_line *line = node ? g_tree_node_key(node) : NULL;

	return line && line->is_reached && !line->runs;
}

// Return: the node after those that it has dealt with.
static GTreeNode *put_lines(struct listing *listing, const struct covered_file *file,
			    GTreeNode *node)
{
	const struct covered_line *first = g_tree_node_key(node), *last = first;

	if (!is_missed(node)) {
		if (first->runs)
			put_parts(listing, file, first);
		return g_tree_node_next(node);
	}
	for (; is_missed(node); node = g_tree_node_next(node))
		last = g_tree_node_key(node);
	if (begin_entry(listing, file,
			last == first ? human_printf("%u", first->number)
				      : human_printf("%u-%u", first->number, last->number)))
		put_source(listing, file, first->number);
	return node;
}

// Those that ran are among them, so that each that did not is told from these too.
static GHashTable *name_functions(const struct covered_file *file, const struct run *run,
				  struct pool *pool)
{
	GHashTable *by_function = pool_table(pool, g_hash_table_new(NULL, NULL));
	GStringChunk *strings = pool_strings(pool);
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	EACH_VALUE (const struct covered_function, function, file->functions) {
		struct name *name = pool_new(pool, struct name, 1);

		*name = name_of_symbol(function->symbol, run->options.full_names, strings);
		g_ptr_array_add(names, name);
		g_hash_table_insert(by_function, (void *)function, name);
	}
	spellings_assign(names, &run->options, strings);
	return by_function;
}

static void put_missed(struct listing *listing, const struct covered_file *file)
{
	GTreeNode *line = g_tree_node_first(file->lines);

	if (listing->count < listing->limit)
		listing->names = name_functions(file, listing->query->run, listing->query->pool);
	EACH_VALUE (const struct covered_function, function, file->functions) {
		while (line &&
		       ((struct covered_line *)g_tree_node_key(line))->number < function->line)
			line = put_lines(listing, file, line);
		put_function(listing, file, function);
	}
	while (line)
		line = put_lines(listing, file, line);
}

void summary_write(struct out *out, const struct coverage *coverage, const struct query *query,
		   size_t limit)
{
	const GPtrArray *traces = query->run->traces;
	GHashTable *texts = source_texts_create(query);
	struct listing listing = { out,
				   query,
				   traces->pdata[traces->len - 1],
				   texts,
				   coverage->caveats->len ? "Not seen" : "Never ran",
				   .limit = limit };

	put_table(out, coverage);
	EACH_VALUE (const struct covered_file, file, coverage->files)
		put_missed(&listing, file);
	if (listing.count > limit)
		out_styled(out, STYLE_DIM, "(%s more; --all lists them)\n",
			   human_count(listing.count - limit).text);
	if (coverage->unknown) {
		g_autofree char *command = with_traces_named("`rectrace info --skipped`");

		out_char(out, '\n');
		out_safe(out, "Cannot tell about %s that --instrument skipped: see %s.\n",
			 human_amount(coverage->unknown, "function").text, command);
	}
	if (coverage->lacks_binary)
		out_string(out, "\nWhat never ran cannot be listed without the binary.\n");
	if (coverage->caveats->len)
		out_string(out, "\nThis does not prove that anything did not run:\n");
	put_caveats(out, coverage->caveats);
}

static void json_line(struct json *json, const struct covered_line *line)
{
	json_open(json, NULL, '{');
	json_uint(json, "line", line->number);
	json_uint(json, "runs", line->runs);
	if (line->parts->len > 1) {
		json_open(json, "parts", '[');
		EACH_ELEMENT (const struct line_part, part, line->parts) {
			json_open(json, NULL, '{');
			json_uint(json, "column", part->column);
			json_uint(json, "runs", part->runs);
			json_close(json, '}');
		}
		json_close(json, ']');
	}
	json_close(json, '}');
}

static void json_file(struct json *json, const struct covered_file *file)
{
	json_open(json, NULL, '{');
	json_string(json, file->is_module ? "module" : "file", file->path);
	json_open(json, "functions", '[');
	EACH_VALUE (const struct covered_function, function, file->functions) {
		g_autofree char *name = demangle_to_instance(function->symbol);

		json_open(json, NULL, '{');
		json_string(json, "name", name);
		json_string(json, "symbol", function->symbol);
		json_optional(json, "line", function->line, function->line);
		json_uint(json, "calls", function->calls);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "lines", '[');
	EACH_VALUE (const struct covered_line, line, file->lines)
		json_line(json, line);
	json_close_list(json);
}

void summary_write_json(struct out *out, const struct coverage *coverage)
{
	struct json json = { out };

	json_open(&json, NULL, '{');
	json_bool(&json, "complete", !coverage->caveats->len && !coverage->lacks_binary);
	json_bool(&json, "needs_binary", coverage->lacks_binary);
	json_uint(&json, "skipped", coverage->unknown);
	json_caveats(&json, coverage->caveats);
	json_open(&json, "files", '[');
	EACH_VALUE (const struct covered_file, file, coverage->files)
		json_file(&json, file);
	json_close_list(&json);
}
