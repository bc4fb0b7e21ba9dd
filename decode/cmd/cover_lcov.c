// The tracefile of lcov and genhtml. Version 2 wants each function's last line, which version 1
// would take for its name. It also refuses counts of functions, lines and branches that disagree.
#include <inttypes.h>

#include "cmd/cover_output.h"
#include "render/message.h"

struct line {
	uint32_t number;
	uint64_t runs;
	bool has_run;   // by its blocks
	bool is_head;   // a function begins there
	bool is_called; // one that was called does
};

static int by_number(const void *a, const void *b)
{
	return compare_u64(((const struct line *)a)->number, ((const struct line *)b)->number);
}

static struct line *line_get(struct pool *pool, GTree *lines, uint32_t number)
{
	struct line *line = g_tree_lookup(lines, &(struct line){ number });

	if (!line) {
		line = pool_new(pool, struct line, 1);
		line->number = number;
		g_tree_insert(lines, line, line);
	}
	return line;
}

// Readers refuse a file without lines, so a function without blocks stands as its first line.
static GTree *list_lines(struct pool *pool, const struct covered_file *file)
{
	GTree *lines = pool_tree(pool, by_number);

	EACH_VALUE (const struct covered_line, line, file->lines)
		*line_get(pool, lines, line->number) =
			(struct line){ line->number, line->runs, line->runs > 0 };
	EACH_VALUE (const struct covered_function, function, file->functions) {
		struct line *head = line_get(pool, lines, function->line);

		head->is_head = true;
		head->is_called |= function->calls > 0;
		head->runs += head->has_run ? 0 : function->calls;
	}
	return lines;
}

// A function ends before the next begins. One that was never called also ends before any line that
// ran, as its own do where it is inlined.
static uint32_t last_line(GTree *lines, uint32_t first)
{
	GTreeNode *node = g_tree_lookup_node(lines, &(struct line){ first });
	const struct line *head = g_tree_node_key(node);
	uint32_t last = MAX(first - 1, 1);

	for (; node; node = g_tree_node_next(node)) {
		const struct line *line = g_tree_node_key(node);

		if ((line != head && line->is_head) || (line->runs && !head->is_called))
			break;
		last = line->number;
	}
	return last;
}

// lcov ends a name at a comma. Only a symbol that was named by hand can hold one.
static void put_name(struct out *out, const char *symbol)
{
	g_autofree char *name = g_strdelimit(g_strdup(symbol), ",", '_');

	out_safe(out, "%s\n", name);
}

static void put_functions(struct out *out, const struct covered_file *file, GTree *lines,
			  uint64_t version)
{
	uint32_t first = 0, last = 0;

	EACH_VALUE (const struct covered_function, function, file->functions) {
		if (function->line != first)
			last = last_line(lines, first = function->line);
		out_printf(out, "FN:%u,", first);
		if (version > 1)
			out_printf(out, "%u,", last);
		put_name(out, function->symbol);
	}
	EACH_VALUE (const struct covered_function, function, file->functions) {
		out_printf(out, "FNDA:%" PRIu64 ",", function->calls);
		put_name(out, function->symbol);
	}
	out_printf(out, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", file->scores.functions.all,
		   file->scores.functions.run);
}

// The parts of a line are its branches. Those of a line that never ran have no count.
static void put_parts(struct out *out, const struct covered_file *file, GTree *lines)
{
	struct score score = { 0 };

	EACH_VALUE (const struct covered_line, line, file->lines) {
		const struct line *listed = g_tree_lookup(lines, &(struct line){ line->number });

		if (line->parts->len < 2 || listed->runs != line->runs)
			continue;
		for (unsigned i = 0; i < line->parts->len; i++) {
			out_printf(out, "BRDA:%u,0,%u,", line->number, i);
			if (line->runs)
				out_uint(out, line_part(line, i)->runs);
			out_string(out, line->runs ? "\n" : "-\n");
			score.all++;
			score.run += line_part(line, i)->runs > 0;
		}
	}
	if (score.all)
		out_printf(out, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\n", score.all, score.run);
}

static void put_lines(struct out *out, GTree *lines)
{
	struct score score = { 0 };

	EACH_VALUE (const struct line, line, lines) {
		out_printf(out, "DA:%u,%" PRIu64 "\n", line->number, line->runs);
		score.all++;
		score.run += line->runs > 0;
	}
	out_printf(out, "LF:%" PRIu64 "\nLH:%" PRIu64 "\n", score.all, score.run);
}

uint64_t lcov_installed_version(void)
{
	static const char label[] = "LCOV version ";
	g_autofree char *answer = NULL, *errors = NULL;
	const char *at =
		g_spawn_command_line_sync("genhtml --version", &answer, &errors, NULL, NULL)
			? strstr(answer, label)
			: NULL;

	return at ? g_ascii_strtoull(at + strlen(label), NULL, 10) : 1;
}

void lcov_write(struct out *out, const struct coverage *coverage, uint64_t version)
{
	EACH_VALUE (const struct covered_file, file, coverage->files) {
		if (file->is_module) {
			warn_user("the lcov file leaves out the functions of %s that have no line "
				  "numbers; build it with -g",
				  file->path);
			continue;
		}

		struct pool *pool = pool_create();
		GTree *lines = list_lines(pool, file);

		out_string(out, "TN:\n");
		out_safe(out, "SF:%s\n", file->path);
		put_functions(out, file, lines, version);
		put_parts(out, file, lines);
		put_lines(out, lines);
		out_string(out, "end_of_record\n");
		pool_destroy(pool);
	}
}
