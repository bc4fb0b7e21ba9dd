// The tracefile of lcov and genhtml.
#include <inttypes.h>

#include "cmd/cover_output.h"
#include "render/message.h"

// lcov ends a name at a comma. Only a symbol that was named by hand can hold one.
static void put_function(struct out *out, const char *tag, uint64_t number, const char *symbol)
{
	g_autofree char *name = g_strdelimit(g_strdup(symbol), ",", '_');

	out_safe(out, "%s:%" PRIu64 ",%s\n", tag, number, name);
}

static void put_functions(struct out *out, const struct covered_file *file)
{
	EACH_VALUE (const struct covered_function, function, file->functions)
		put_function(out, "FN", function->line, function->symbol);
	EACH_VALUE (const struct covered_function, function, file->functions)
		put_function(out, "FNDA", function->calls, function->symbol);
	out_printf(out, "FNF:%" PRIu64 "\nFNH:%" PRIu64 "\n", file->scores.functions.all,
		   file->scores.functions.run);
}

// The parts of a line are its branches. Those of a line that never ran have no count.
static void put_parts(struct out *out, const struct covered_file *file)
{
	EACH_VALUE (const struct covered_line, line, file->lines) {
		for (unsigned i = 0; line->parts->len > 1 && i < line->parts->len; i++) {
			out_printf(out, "BRDA:%u,0,%u,", line->number, i);
			if (line->runs)
				out_uint(out, line_part(line, i)->runs);
			out_string(out, line->runs ? "\n" : "-\n");
		}
	}
	if (file->scores.parts.all)
		out_printf(out, "BRF:%" PRIu64 "\nBRH:%" PRIu64 "\n", file->scores.parts.all,
			   file->scores.parts.run);
}

static void put_line(struct out *out, struct score *score, uint32_t number, uint64_t runs)
{
	out_printf(out, "DA:%u,%" PRIu64 "\n", number, runs);
	score->all++;
	score->run += runs > 0;
}

// Readers refuse a file without lines, so a function without blocks stands as its first line.
static void put_lines(struct out *out, const struct covered_file *file)
{
	struct score score = { 0 };
	uint64_t calls = 0;

	EACH_VALUE (const struct covered_line, line, file->lines)
		put_line(out, &score, line->number, line->runs);
	for (GTreeNode *node = g_tree_node_first(file->functions), *next; node; node = next) {
		const struct covered_function *function = g_tree_node_key(node);

		next = g_tree_node_next(node);
		calls += function->calls;
		if (next &&
		    ((struct covered_function *)g_tree_node_key(next))->line == function->line)
			continue;
		if (!g_tree_lookup(file->lines, &(struct covered_line){ function->line }))
			put_line(out, &score, function->line, calls);
		calls = 0;
	}
	out_printf(out, "LF:%" PRIu64 "\nLH:%" PRIu64 "\n", score.all, score.run);
}

void lcov_write(struct out *out, const struct coverage *coverage)
{
	EACH_VALUE (const struct covered_file, file, coverage->files) {
		if (file->is_module) {
			warn_user("the lcov file leaves out the functions of %s that have no line "
				  "numbers; build it with -g",
				  file->path);
			continue;
		}
		out_string(out, "TN:\n");
		out_safe(out, "SF:%s\n", file->path);
		put_functions(out, file);
		put_parts(out, file);
		put_lines(out, file);
		out_string(out, "end_of_record\n");
	}
}
