#include "symbols/dwarf_lines.h"

#include <dwarf.h>
#include <unistd.h>

#include "base/order.h"

// A stretch of code, and the unit or function that it belongs to.
struct range {
	uint64_t start, end;
	Dwarf_Die die;
};

struct dwarf_lines {
	int fd;
	Dwarf *dwarf;
	// Both hold a struct range by its start. Clang writes no .debug_aranges to take them from.
	GTree *units, *functions;
	GHashTable *visited; // the units whose functions have been added
};

static int compare_starts(const void *a, const void *b, G_GNUC_UNUSED void *unused)
{
	return compare_u64_at(a, b);
}

static int add_ranges(Dwarf_Die *die, void *tree)
{
	struct range range = { .die = *die };
	Dwarf_Addr base;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &range.start, &range.end)) > 0;) {
		// The linker leaves code that it has dropped at address 0. Of the copies of an
		// inline function it keeps the first.
		if (!range.start || range.start == range.end || g_tree_lookup(tree, &range.start))
			continue;

		struct range *copy = g_memdup2(&range, sizeof(range));

		g_tree_insert(tree, &copy->start, copy);
	}
	return DWARF_CB_OK;
}

static Dwarf_Die *die_at(GTree *tree, uint64_t address)
{
	GTreeNode *node = g_tree_upper_bound(tree, &address);

	node = node ? g_tree_node_previous(node) : g_tree_node_last(tree);

	struct range *range = node ? g_tree_node_value(node) : NULL;

	return range && address < range->end ? &range->die : NULL;
}

struct dwarf_lines *dwarf_lines_open(int fd)
{
	struct dwarf_lines *lines = g_new0(struct dwarf_lines, 1);
	Dwarf_Die die;

	lines->units = g_tree_new_full(compare_starts, NULL, NULL, g_free);
	lines->functions = g_tree_new_full(compare_starts, NULL, NULL, g_free);
	lines->visited = g_hash_table_new(NULL, NULL);
	lines->fd = fd;
	lines->dwarf = dwarf_begin(lines->fd, DWARF_C_READ);
	for (Dwarf_CU *unit = NULL;
	     lines->dwarf && !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		add_ranges(&die, lines->units);
	return lines;
}

void dwarf_lines_close(struct dwarf_lines *lines)
{
	g_tree_unref(lines->units);
	g_tree_unref(lines->functions);
	g_hash_table_unref(lines->visited);
	dwarf_end(lines->dwarf);
	if (lines->fd >= 0)
		close(lines->fd);
	g_free(lines);
}

static struct source_line source_line_of(Dwarf_Die *unit, const char *file, int line)
{
	Dwarf_Attribute attribute;
	const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

	if (!file || line <= 0)
		return (struct source_line){ 0 };
	if (g_path_is_absolute(file) || (folder && g_path_is_absolute(folder)))
		return (struct source_line){
			g_canonicalize_filename(file, g_path_is_absolute(file) ? NULL : folder),
			(uint32_t)line
		};
	return (struct source_line){ g_strdup(file), (uint32_t)line };
}

// dwarf_decl_file() takes file 0 to be none, which it no longer is in DWARF 5.
static struct source_line definition_of(Dwarf_Die *function)
{
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;
	int line;

	if (dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) ||
	    !dwarf_cu_die(attribute.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL) || dwarf_decl_line(function, &line))
		return (struct source_line){ 0 };
	return source_line_of(&unit, dwarf_filesrc(files, index, NULL, NULL), line);
}

Dwarf_Die *dwarf_lines_function(struct dwarf_lines *lines, uint64_t address)
{
	Dwarf_Die *unit = die_at(lines->units, address);

	if (unit && g_hash_table_add(lines->visited, unit->addr))
		dwarf_getfuncs(unit, add_ranges, lines->functions, 0);
	return unit ? die_at(lines->functions, address) : NULL;
}

struct source_line dwarf_lines_find(struct dwarf_lines *lines, uint64_t address, bool of_definition)
{
	Dwarf_Die *unit = die_at(lines->units, address);
	struct source_line found = { 0 };
	int line = 0;

	if (!unit)
		return found;

	Dwarf_Die *function = of_definition ? dwarf_lines_function(lines, address) : NULL;

	if (function)
		found = definition_of(function);
	if (found.file)
		return found;

	Dwarf_Line *row = dwarf_getsrc_die(unit, address);

	dwarf_lineno(row, &line);
	return source_line_of(unit, dwarf_linesrc(row, NULL, NULL), line);
}

static void add_rows(struct dwarf_lines *lines, Dwarf_Die *unit, GArray *rows)
{
	const char *written = NULL, *file = NULL;
	Dwarf_Lines *table;
	size_t count;

	if (dwarf_getsrclines(unit, &table, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *from = dwarf_onesrcline(table, i);
		struct line_row row = { 0 };
		int line = 0, column = 0;
		bool is_end = true;

		dwarf_lineaddr(from, &row.address);
		dwarf_lineendsequence(from, &is_end);

		// The rows of code that the linker has dropped overlap those of other units.
		const Dwarf_Die *owner = die_at(lines->units, row.address);

		if (is_end || !owner || owner->addr != unit->addr)
			continue;
		if (dwarf_linesrc(from, NULL, NULL) != written) {
			written = dwarf_linesrc(from, NULL, NULL);

			g_autofree char *path = source_line_of(unit, written, 1).file;

			file = g_intern_string(path);
		}
		dwarf_lineno(from, &line);
		dwarf_linecol(from, &column);
		dwarf_linebeginstatement(from, &row.is_statement);
		row.file = file;
		row.line = file ? (uint32_t)MAX(line, 0) : 0;
		row.column = (uint32_t)column;
		g_array_append_val(rows, row);
	}
}

GArray *dwarf_lines_rows(struct dwarf_lines *lines)
{
	GArray *rows = g_array_new(false, false, sizeof(struct line_row));
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL;
	     lines->dwarf && !dwarf_get_units(lines->dwarf, unit, &unit, NULL, NULL, &die, NULL);)
		add_rows(lines, &die, rows);
	// A row begins with its address. The sort is stable.
	g_array_sort_with_data(rows, compare_starts, NULL);
	return rows;
}
