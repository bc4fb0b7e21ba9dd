// A breakpoint is told to let a number of hits pass. Each hit stops the program for a moment, so if
// there would be many, gdb first runs to a *landmark*: a call of a rarer function shortly before.
#include "compare/gdb.h"

#include <inttypes.h>

#define HITS_WORTH_A_LANDMARK 1000
#define WORD_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

struct stop {
	const struct site *site;
	uint64_t hits;
};

// How often one function was called before the target.
struct visits {
	const struct site *site;
	uint64_t calls;
	uint64_t target_hits; // before its last call
};

struct script {
	GStrvBuilder *words;
	const struct code *code; // of the target's module, or NULL
	unsigned thread;         // in gdb's numbering, or 0 for any
	bool is_running;
};

// Whether one breakpoint serves both.
static bool same_place(const struct site *a, const struct site *b)
{
	if (a->kind != SITE_SPAN || b->kind != SITE_SPAN)
		return a->name == b->name;
	return a->line == b->line && !g_strcmp0(a->file, b->file);
}

// Return: the hits of @site's breakpoint up to and including @target.
static uint64_t count_hits(struct walker *walker, const struct thread *thread,
			   const struct site *site, const struct token *target,
			   struct visits *visits)
{
	static const struct selection everything;
	const struct anomalies counted = walker->anomalies;
	struct walk *walk = walk_create(walker, thread, &everything);
	struct block_counter blocks = { 0 };
	uint64_t hits = 0;
	bool found = false;

	for (const struct event *event; !found && (event = walk_next(walk));) {
		const struct frame *frame = event_frame(event);

		if (event->kind == EVENT_MARK && event->mark.kind == MARK_BLOCK) {
			uint64_t id = block_counter_next(&blocks, event->time);
			bool is_hit = event->mark.site->name == site->name;

			hits += is_hit;
			found = is_hit && event->time == target->time && id >= target->id;
		} else if (event->kind == EVENT_ENTER && !(frame->flags & FRAME_NO_ENTER)) {
			struct visits *of = &visits[frame->site->name->index];

			hits += same_place(frame->site, site);
			*of = (struct visits){ frame->site, of->calls + 1, hits };
			found = site->kind != SITE_BLOCK && frame->id == target->id;
		}
	}
	walk_destroy(walk);
	walker->anomalies = counted; // the comparison has met the same ones
	return found ? hits : 0;
}

// Return: how many stops there are, the last being the target; 0 if it was never entered here.
static size_t plan_stops(struct walker *walker, const struct thread *thread,
			 const struct token *target, struct stop stops[2])
{
	const GPtrArray *names = thread->trace->run->names;
	const struct site *site = token_site(thread, target);
	struct visits *visits = g_new0(struct visits, names->len);
	uint64_t hits = count_hits(walker, thread, site, target, visits), least = hits / 2;
	size_t count = hits > 0;

	stops[0] = (struct stop){ site, hits };
	for (unsigned i = 0; hits >= HITS_WORTH_A_LANDMARK && i < names->len; i++) {
		const struct visits *of = &visits[i];
		uint64_t rest = hits - of->target_hits;

		if (!of->site || of->site->kind != SITE_FUNCTION || of->site->imported ||
		    of->site->module != site->module || !rest || of->calls + rest >= least)
			continue;
		least = of->calls + rest;
		stops[0] = (struct stop){ of->site, of->calls };
		stops[1] = (struct stop){ site, rest };
		count = 2;
	}
	g_free(visits);
	return count;
}

static G_GNUC_PRINTF(2, 3) void add(struct script *script, const char *format, ...)
{
	g_autofree char *command = FORMATTED(format);

	g_strv_builder_add_many(script->words, "-ex", command, NULL);
}

// Names from a trace become part of gdb's expressions, so only the plainest are used.
static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

// Return: the name of @symbol if gdb can take it for nothing else, or NULL.
static char *anchor_name(const struct symtab *symtab, const struct symbol *symbol)
{
	struct text name = symtab_name(symtab, symbol);
	g_autofree char *whole = g_strndup(string_at(symtab->strings, symbol->name).data,
					   string_at(symtab->strings, symbol->name).size);

	if (!whole || strlen(whole) != name.size || !consists_of(whole, WORD_CHARACTERS))
		return NULL;
	for (size_t i = 0; i < symtab->count; i++)
		if (symtab->symbols[i].address != symbol->address &&
		    text_equal(symtab_name(symtab, &symtab->symbols[i]), name))
			return NULL;
	return g_steal_pointer(&whole);
}

// Gives a breakpoint by address: one by name would also stop at inlined copies, which are untraced.
static char *locate(const struct code *code, uint64_t address)
{
	const struct symbol *symbol = symtab_find(code->symtab, address);
	g_autofree char *name = symbol ? anchor_name(code->symtab, symbol) : NULL;

	for (unsigned i = 0; !name && i < code->functions->len; i++) {
		symbol = symtab_find(code->symtab,
				     ((struct code_function *)code->functions->pdata[i])->address);
		name = anchor_name(code->symtab, symbol);
	}
	if (!name)
		return NULL;
	if (symbol->address == address)
		return g_strdup_printf("*%s", name);
	return g_strdup_printf("*(char *)%s%+" PRId64, name, (int64_t)(address - symbol->address));
}

// Where breakpoints must be for @site. Any of them may be NULL.
static GPtrArray *locations_of(const struct code *code, const struct site *site)
{
	const struct code_function *function = code_function_at(code, site->address);
	const struct code_block *block = code_block_at(code, site->address);
	GPtrArray *locations = g_ptr_array_new_with_free_func(g_free);

	if (site->kind == SITE_SPAN && !site->file) {
		g_ptr_array_add(locations, g_strdup("span_enter_named"));
	} else if (site->kind == SITE_SPAN) {
		g_autofree char *file = g_path_get_basename(site->file);

		if (consists_of(file, WORD_CHARACTERS ".+-"))
			g_ptr_array_add(locations, g_strdup_printf("%s:%u", file, site->line));
	} else if (site->kind == SITE_BLOCK) {
		g_ptr_array_add(locations, block ? locate(code, block->hook) : NULL);
	} else if (function) {
		EACH_ELEMENT (const uint64_t, entry, function->entries)
			g_ptr_array_add(locations, locate(code, *entry));
	} else if (!site->imported && consists_of(site->symbol, WORD_CHARACTERS)) {
		// A breakpoint on an import would also count calls that no trace has.
		g_ptr_array_add(locations, g_strdup_printf("*%s", site->symbol));
	}
	return locations;
}

static void resume(struct script *script)
{
	add(script, script->is_running ? "continue" : "run");
	script->is_running = true;
}

static bool add_stop(struct script *script, const struct stop *stop)
{
	g_autoptr(GPtrArray) locations = locations_of(script->code, stop->site);
	g_autoptr(GString) condition = g_string_new(NULL);

	if (script->thread)
		g_string_printf(condition, " if $_thread == %u", script->thread);
	if (stop->hits > 1) {
		add(script, "set $n = 0");
		g_string_append_printf(condition, " %s ++$n == %" PRIu64,
				       script->thread ? "&&" : "if", stop->hits);
	}
	for (unsigned i = 0; i < locations->len; i++) {
		if (!locations->pdata[i])
			return false;
		add(script, "tbreak %s%s", (char *)locations->pdata[i], condition->str);
	}
	resume(script);
	if (locations->len > 1)
		add(script, "with confirm off -- delete");
	return locations->len > 0;
}

// Return: gdb's number for @thread, or 0. Both count threads in order of creation.
static unsigned gdb_thread(const struct thread *thread)
{
	g_autoptr(GPtrArray) threads = threads_by_creation(thread->trace);
	const struct thread *first = threads->pdata[0];
	unsigned index = 0;

	if (threads->len == 1)
		return 0;
	g_ptr_array_find(threads, thread, &index);
	return index + 1 + (first->tid != thread->trace->info.pid);
}

// A process that was forked, and has run no program of its own.
static bool is_fork(const struct trace *trace)
{
	EACH_POINTER (const struct trace, other, trace->run->traces)
		if (other->info.id == trace->info.parent)
			return text_equal(other->info.command, trace->info.command);
	return false;
}

static void add_start(struct script *script, const struct site *site)
{
	g_autofree char *module = g_path_get_basename(site->module ? site->module->path : "");

	if (site->kind == SITE_SPAN) {
		add(script, "set breakpoint pending on");
	} else if (strstr(module, ".so")) {
		// gdb knows a library's symbols only once it is loaded. The name is a regex.
		add(script, "tcatch load /%s", g_strcanon(module, WORD_CHARACTERS "-", '.'));
		resume(script);
	}
}

static const struct token *target_of(const struct difference *difference, int side)
{
	const struct token *next = &nested_token_at(difference->next[side], 0)->token;
	const GArray *stack = difference->stack[side];

	if (next->key >= KEY_FIRST && !key_is_value(next->key))
		return next;
	return stack->len ? &nested_token_at(stack, stack->len - 1)->token : NULL;
}

char **gdb_command(const struct comparison *comparison, struct codes *codes,
		   const struct difference *difference, int side)
{
	const struct thread *thread = difference->threads.of[side];
	const struct token *target = target_of(difference, side);

	// A breakpoint cannot tell tasks apart, and gdb would stay with the parent of a fork.
	if (!target || thread->is_task || is_fork(thread->trace))
		return NULL;

	const struct site *site = token_site(thread, target);
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_auto(GStrv) arguments = trace_arguments(thread->trace);
	struct script script = { words, codes_find(codes, site->module), gdb_thread(thread) };
	struct stop stops[2];
	size_t count = plan_stops(&comparison->pair[side]->walker, thread, target, stops);

	g_strv_builder_add_many(words, "gdb", "-q", NULL);
	add_start(&script, site);
	for (size_t i = 0; i < count; i++)
		if (!add_stop(&script, &stops[i]))
			return NULL;
	g_strv_builder_add(words, "--args");
	g_strv_builder_addv(words, (const char **)arguments);
	return count && *arguments ? g_strv_builder_end(words) : NULL;
}
