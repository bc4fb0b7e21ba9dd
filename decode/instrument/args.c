#include "instrument/args.h"

#include "args/compile.h"
#include "args/hooks.h"
#include "args/known.h"
#include "base/each.h"
#include "base/text.h"
#include "common/base/file.h"
#include "instrument/args_names.h"
#include "instrument/cache.h"
#include "plan/planner.h"
#include "read/names.h"
#include "render/message.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"

// Of two causes for a value that was not recorded, the user is told the later one here.
enum failure {
	FAILURE_NONE,
	FAILURE_STRIPPED,
	FAILURE_NOT_TRACED,
	FAILURE_SKIPPED,
	FAILURE_NO_TYPES,
	FAILURE_NO_SUCH_VALUE,
};

// One value of a request, or with none the whole of it.
struct item {
	const struct request *request;
	const struct wanted_value *value;
	bool is_served, is_told;
	enum failure failure;
	char *cause;
	struct wanted_name name;
};

// Under the lock, since DWARF takes much memory to read.
static GMutex lock;
static GArray *items;

// A function of the module at hand, or an import's slot.
struct function {
	struct linkage linkage;
	uint32_t size;
	GPtrArray *names; // that it goes by
	bool is_import;
	bool has_late_hooks; // which run after its prologue
};

struct reading {
	const struct loaded_file *file;
	struct elf_file elf;
	struct pool *pool;
	struct debug_file *debug; // may be NULL
	GPtrArray *functions;     // those that a request matches
	GHashTable *planned;      // the addresses that the plan traces
	uint64_t portable_hook;
	bool is_traced;
};

static void add_items(const char *text)
{
	g_autoptr(GError) error = NULL;
	const struct request *request = request_parse(text, &error);

	if (!request)
		fail("--args '%s': %s", text, error->message);
	for (unsigned i = 0; i < MAX(request->values->len, 1); i++) {
		struct item item = { request,
				     request->values->len ? request->values->pdata[i] : NULL,
				     .name.glob = request->glob };

		g_array_append_val(items, item);
	}
}

void args_parse(const GPtrArray *given)
{
	if (!given)
		return;
	items = g_array_new(false, false, sizeof(struct item));
	for (unsigned i = 0; given->pdata[i]; i++) {
		g_auto(GStrv) words = wanted_names_split(given->pdata[i]);

		for (char **word = words; *word; word++)
			if (*g_strstrip(*word))
				add_items(*word);
	}
	if (!items->len)
		fail("--args needs the functions' names, as in 'parse_*' or 'lookup:key->name'");
}

static G_GNUC_PRINTF(3, 4) void note_failure(struct item *item, enum failure failure,
					     const char *format, ...)
{
	va_list arguments;

	if (failure <= item->failure)
		return;
	g_free(item->cause);
	va_start(arguments, format);
	item->cause = g_strdup_vprintf(format, arguments);
	va_end(arguments);
	item->failure = failure;
}

static void tell(struct item *item)
{
	const char *colon = item->value ? ":" : "", *value = item->value ? item->value->text : "";

	if (item->is_served || item->is_told)
		return;
	item->is_told = true;
	if (item->failure <= FAILURE_STRIPPED && strpbrk(item->request->glob, "()") &&
	    !strstr(item->request->glob, "operator()") && !strstr(item->request->glob, ")::"))
		warn_user("--args '%s%s%s': name the function without its parameter list",
			  item->request->glob, colon, value);
	else if (!item->failure && item->name.question)
		warn_user("--args '%s%s%s': no function has that name; %s", item->request->glob,
			  colon, value, item->name.question);
	else
		warn_user("--args '%s%s%s': %s", item->request->glob, colon, value,
			  item->cause
				  ?: "no function has that name; one that is always inlined has "
				     "no calls to record");
}

static void add_names(GPtrArray *names, struct text symbol)
{
	char *name = text_to_string(symbol);

	if (*name == '_') {
		g_ptr_array_add(names, demangle_to_short(name));
		g_ptr_array_add(names, demangle_to_instance(name));
	}
	g_ptr_array_add(names, name);
}

static bool is_wanted(const GPtrArray *names)
{
	bool wanted = false;

	EACH_ELEMENT (struct item, item, items)
		wanted |= wanted_name_matches(&item->name, names);
	return wanted;
}

// Return: whether any item now stands for more functions.
static bool widen_items(const struct symtab *symtab, struct pool *pool)
{
	GPtrArray *names = NULL;
	bool widened = false;

	EACH_ELEMENT (struct item, item, items) {
		if (item->name.matched_as_written)
			continue;
		if (!names) {
			names = pool_pointers(pool, g_ptr_array_new());
			names_add_symbols(names, symtab, pool);
		}
		widened |= wanted_name_widen(&item->name, names);
	}
	return widened;
}

static void function_destroy(void *data)
{
	struct function *function = data;

	g_ptr_array_unref(function->names);
	g_free(function);
}

static bool is_clone(const char *symbol)
{
	return strchr(symbol, '.') && (!strstr(symbol, ".lto_priv.") || strstr(symbol, ".isra.") ||
				       strstr(symbol, ".constprop.") || strstr(symbol, ".part."));
}

static void note_untraced(const struct reading *reading, const GPtrArray *names, bool is_import)
{
	const char *module = file_name(reading->file->path), *name = names->pdata[0];

	EACH_ELEMENT (struct item, item, items) {
		if (!wanted_name_matches(&item->name, names))
			continue;
		if (is_import)
			note_failure(item, FAILURE_NOT_TRACED,
				     "%s calls %s in another module; add --libcalls", module, name);
		else
			note_failure(item, FAILURE_SKIPPED,
				     "%s is in %s, which is not traced; add --instrument %s", name,
				     module, module);
	}
}

static void take_symbol(struct reading *reading, GHashTable *by_address,
			const struct symtab *symtab, const Elf64_Sym *entry)
{
	const struct symbol symbol = { .name = entry->st_name };
	g_autofree char *full = text_to_string(string_at(symtab->strings, entry->st_name));
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	if (strstr(full, ".cold") || strstr(full, ".localalias") || entry->st_value > INT32_MAX)
		return;
	add_names(names, symtab_name(symtab, &symbol));
	if (symtab_part_name(symtab, &symbol).size)
		add_names(names, symtab_part_name(symtab, &symbol));
	if (!is_wanted(names))
		return;
	if (entry->st_shndx == SHN_UNDEF || !reading->is_traced) {
		note_untraced(reading, names, entry->st_shndx == SHN_UNDEF);
		return;
	}

	struct function *function =
		g_hash_table_lookup(by_address, GSIZE_TO_POINTER(entry->st_value));

	if (function) {
		g_ptr_array_extend_and_steal(function->names, g_steal_pointer(&names));
		return;
	}
	function = g_new(struct function, 1);
	*function = (struct function){
		{ entry->st_value, ELF64_ST_BIND(entry->st_info) != STB_LOCAL, is_clone(full) },
		(uint32_t)CLAMP(entry->st_size, 1, INT32_MAX),
		g_steal_pointer(&names),
		.has_late_hooks = reading->file->is_rebuilt &&
				  hooks_are_late(&reading->elf, entry, reading->portable_hook),
	};
	g_hash_table_insert(by_address, GSIZE_TO_POINTER(entry->st_value), function);
	g_ptr_array_add(reading->functions, function);
}

static bool has_section(const struct elf_file *elf, const char *name)
{
	uint32_t linked = UINT32_MAX; // is set for a compressed section too

	elf_file_section(elf, name, &linked);
	return linked != UINT32_MAX;
}

// The file at the module's path may be another by now, so the one that was loaded comes first.
static struct debug_file *open_debug_file(const struct reading *reading)
{
	g_autofree char *own = g_strdup_printf("/proc/self/fd/%d", reading->file->descriptor);
	struct module *module = pool_new(reading->pool, struct module, 1);

	if (has_section(&reading->elf, ".debug_info"))
		return pool_keep(reading->pool, debug_file_open(own), debug_file_close);
	module->path = reading->file->path;
	module->build_id =
		pool_keep(reading->pool, text_to_hex(elf_file_build_id(&reading->elf)), g_free);
	return debug_files_find(debug_files_create(reading->pool, NULL), module);
}

static void find_functions(struct reading *reading)
{
	g_autoptr(GHashTable) by_address = g_hash_table_new(NULL, NULL);
	const struct elf_file *elf = &reading->elf;
	struct symtab symtab;
	unsigned passes = 0;
	Elf64_Sym entry;

	reading->debug = reading->is_traced ? open_debug_file(reading) : NULL;
	if (reading->debug && has_section(debug_file_elf(reading->debug), ".symtab"))
		elf = debug_file_elf(reading->debug);
	symtab_init(&symtab, elf);
	reading->portable_hook = hooks_find_portable(&symtab);
	do {
		for (size_t i = 0; table_get(symtab.table, i, &entry, sizeof(entry)); i++)
			if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC)
				take_symbol(reading, by_address, &symtab, &entry);
	} while (!passes++ && widen_items(&symtab, reading->pool));
	symtab_deinit(&symtab);
	if (!reading->is_traced || has_section(elf, ".symtab"))
		return;
	EACH_ELEMENT (struct item, item, items)
		note_failure(
			item, FAILURE_STRIPPED,
			"no function has that name, but %s is stripped; install its debug file",
			file_name(reading->file->path));
}

static void find_imports(struct reading *reading, const struct plan *plan)
{
	for (const struct plan_site *site = plan->sites; site < plan->sites + plan->site_count;
	     site++) {
		if (site->kind != PLAN_ENTER)
			continue;
		g_hash_table_add(reading->planned, GUINT_TO_POINTER(site->function));

		// An import's exit site follows at once, and a jump through its slot after that.
		struct text after = text_slice(plan->code, site->offset + 2 * PLAN_JUMP_SIZE, 2);
		struct text name = text_equal(after, text_of("\xff\x25"))
					   ? elf_file_import(&reading->elf, site->function)
					   : (struct text){ 0 };
		g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

		if (name.size)
			add_names(names, name);
		if (!name.size || !is_wanted(names))
			continue;

		struct function import = {
			{ site->function }, sizeof(uint64_t), g_steal_pointer(&names), true
		};

		g_ptr_array_add(reading->functions, g_memdup2(&import, sizeof(import)));
	}
}

static void make_plan(struct buffer *out, const struct reading *reading, unsigned wishes)
{
	g_autoptr(GArray) entries = g_array_new(false, false, sizeof(uint32_t));
	struct plan plan;

	EACH_POINTER (const struct function, function, reading->functions)
		if (function->has_late_hooks)
			g_array_append_vals(entries,
					    &(uint32_t){ (uint32_t)function->linkage.address }, 1);
	if (entries->len) {
		planner_run_over_hooks(out, reading->file->bytes, wishes | reading->file->hops,
				       (const uint32_t *)(void *)entries->data, entries->len);
		if (plan_open(&plan, buffer_text(out)) && !plan.refusal.size)
			return;
		buffer_deinit(out);
	}
	if (wishes)
		cache_get_plan(out, reading->file->bytes, wishes);
	else
		plan_put(out, (struct plan_head){ 0 }, (struct text[PLAN_PARTS]){ 0 });
}

static void add_cold_parts(struct compiler *compiler, Dwarf_Die *die, uint64_t entry)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start && start < end && end <= INT32_MAX && (entry < start || entry >= end))
			compiler_add_part(compiler, (uint32_t)start, (uint32_t)(end - start));
}

static void serve(struct compiler *compiler, struct item *item, const struct function *function,
		  const struct target *target)
{
	g_autoptr(GError) error = NULL;

	if (item->value ? compiler_add(compiler, target, item->value, &error)
			: compiler_add_all(compiler, target, &error))
		item->is_served = true;
	else
		note_failure(item,
			     target->signature || target->known ? FAILURE_NO_SUCH_VALUE
								: FAILURE_NO_TYPES,
			     "in %s, %s", (char *)function->names->pdata[0], error->message);
}

static void compile_function(struct compiler *compiler, const struct reading *reading,
			     const struct function *function)
{
	const GPtrArray *names = function->names;
	uint64_t address = function->linkage.address;
	Dwarf_Die *die = reading->debug && !function->is_import
				 ? dwarf_lines_function(debug_file_lines(reading->debug), address)
				 : NULL;
	struct request *known =
		function->is_import ? known_request(names->pdata[names->len - 1]) : NULL;
	struct target target = { NULL, known, !function->linkage.is_clone };
	struct signature signature = { 0 };

	if (die && signature_init(&signature, die, function->linkage))
		target = (struct target){ &signature, NULL, signature.follows_abi };
	EACH_ELEMENT (struct item, item, items)
		if (wanted_name_matches(&item->name, names))
			serve(compiler, item, function, &target);
	signature_deinit(&signature);
	g_clear_pointer(&known, request_destroy);
	compiler_end(compiler, (uint32_t)address, function->size);
	if (die)
		add_cold_parts(compiler, die, address);
}

static void note_skipped(const struct function *function)
{
	EACH_ELEMENT (struct item, item, items)
		if (wanted_name_matches(&item->name, function->names))
			note_failure(item, FAILURE_SKIPPED,
				     "%s cannot be traced; `rectrace info --skipped` says why",
				     (char *)function->names->pdata[0]);
}

static void compile_all(struct buffer *out, const struct reading *reading)
{
	g_autoptr(GHashTable) replaced = g_hash_table_new(NULL, NULL);
	struct compiler *compiler = compiler_create();

	EACH_POINTER (const struct function, function, reading->functions) {
		void *address = GSIZE_TO_POINTER(function->linkage.address);
		bool is_planned = g_hash_table_contains(reading->planned, address);

		if (!is_planned && !reading->file->is_rebuilt)
			note_skipped(function);
		else
			compile_function(compiler, reading, function);
		if (is_planned && function->has_late_hooks)
			g_hash_table_add(replaced, address);
	}
	compiler_write(compiler, replaced, out);
	compiler_destroy(compiler);
}

static void put_with_captures(struct buffer *out, const struct plan *plan, struct text bytes,
			      struct text captures)
{
	struct cursor cur = cursor_of(bytes);
	struct text parts[PLAN_PARTS];

	cursor_take(&cur, sizeof(plan->head));
	for (size_t i = 0; i < PLAN_PARTS; i++)
		parts[i] = cursor_take(&cur, plan->head.sizes[i]);
	parts[PLAN_CAPTURES] = captures;
	plan_put(out, plan->head, parts);
}

static void plan_with_captures(struct buffer *out, struct reading *reading, unsigned wishes)
{
	AUTO_BUFFER struct buffer bare = { 0 };
	AUTO_BUFFER struct buffer captures = { 0 };
	struct plan plan;

	find_functions(reading);
	make_plan(&bare, reading, wishes);
	if (bare.failed || !plan_open(&plan, buffer_text(&bare))) {
		out->failed = true;
		return;
	}
	find_imports(reading, &plan);
	compile_all(&captures, reading);
	if (wishes || captures.size)
		put_with_captures(out, &plan, buffer_text(&bare), buffer_text(&captures));
	out->failed |= captures.failed;
	// A mistake in a path need not wait for the end of the run.
	EACH_ELEMENT (struct item, item, items)
		if (item->failure == FAILURE_NO_SUCH_VALUE && !strpbrk(item->request->glob, "*?["))
			tell(item);
}

void args_get_plan(struct buffer *out, const struct loaded_file *file, unsigned wishes)
{
	if (!items || !file->can_be_traced) {
		if (wishes)
			cache_get_plan(out, file->bytes, wishes);
		return;
	}

	g_autoptr(GPtrArray) functions = g_ptr_array_new_with_free_func(function_destroy);
	g_autoptr(GHashTable) planned = g_hash_table_new(NULL, NULL);
	struct reading reading = { file, .pool = pool_create(), .functions = functions,
				   .planned = planned };

	reading.is_traced = file->is_rebuilt || wishes & WISH_FUNCTIONS;
	elf_file_init(&reading.elf, file->bytes);
	g_mutex_lock(&lock);
	plan_with_captures(out, &reading, wishes);
	g_mutex_unlock(&lock);
	pool_destroy(reading.pool);
}

void args_warn_of_unused(void)
{
	EACH_ELEMENT (struct item, item, items)
		tell(item);
}
