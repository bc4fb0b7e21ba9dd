#include "query/omissions.h"

#include <errno.h>
#include <inttypes.h>

#include "base/pairs.h"
#include "common/output/path.h"

#define PIDS_NAMED 5
#define FILES_NAMED 3
#define REFUSALS_NAMED 5
#define SEE_MODULES "see `rectrace info`"

#define add(list, cause, count, lacks_calls, remedy, ...)                                          \
	g_array_append_vals(list,                                                                  \
			    &(struct omitted){ cause, count, g_strdup_printf(__VA_ARGS__), remedy, \
					       lacks_calls },                                      \
			    1)

// What the library counts in a trace's ending. A text is `before`, the amount, and `after`.
static const struct {
	const char *cause, *before, *noun, *after, *remedy;
	bool has_all_calls;
} counted[OMISSION_KINDS] = {
	[OMITTED_IN_SWITCH] = { "lost_in_switch", "lost", "event",
				"of signal handlers at a task switch or full ring",
				"block signals, or set REC_FULL=wait" },
	[OMITTED_PAST_TASKS] = { "lost_past_tasks", "lost", "event",
				 "of tasks past the limit of 30,000 at once", "end tasks sooner" },
	[OMITTED_NO_RING] = { "lost_no_ring", "lost", "event",
			      "of threads with no ring or no memory",
			      "run fewer, or allow more memory" },
	[OMITTED_TOO_DEEP] = { "lost_too_deep", "lost", "event",
			       "under a stack too deep for the flight recorder", "raise REC_KEEP" },
	[OMITTED_PRIVATE_PAGES] = { "private_pages", "lacks what was in", "page",
				    "of private memory at its death",
				    "set a roomier REC_RING_DIR" },
	[OMITTED_NAMES] = { "names", "lacks", "name", "for which the ring file had no room",
			    "set a roomier REC_RING_DIR" },
	[OMITTED_CHANGES] = { "changes", "does not list", "change", "of settings, such as pauses",
			      "change them less often" },
	[OMITTED_HOOKS] = { "hooks", "lacks the calls at", "hook site",
			    "that could not be switched on", "run with REC_PATCH=off" },
	[OMITTED_TAIL_RETURNS] = { "tail_returns", "ends", "call", "too early, at a tail call",
				   "build with -fno-optimize-sibling-calls", true },
	[OMITTED_FILE_RULES] = { "file_rules", "may lack calls in", "module",
				 "whose line table `file:` rules could not read", "build with -g" },
	[OMITTED_SYMBOLS] = { "symbols", "may lack calls in", "module",
			      "without the symbols that rules by name need", "do not strip it" },
	[OMITTED_LANDINGS] = { "landings", "may nest calls wrongly after", "longjmp",
			       "whose destination could not be read", "upgrade librec", true },
	[OMITTED_SPAN_ENDS] = { "span_ends", "may nest calls wrongly under", "hand-written span",
				"that a jump left", "exit spans before jumping", true },
	[OMITTED_NAMESPACES] = { "namespaces", "lacks the callers of what ran in",
				 "dlmopen() namespace", "with a recorder apart", "use dlopen()",
				 true },
};

static void add_counted(GArray *list, const struct run *run)
{
	for (size_t kind = 0; kind < OMISSION_KINDS; kind++) {
		uint64_t count = 0;

		EACH_POINTER (const struct trace, trace, run->traces)
			count += trace->ending.omitted[kind];
		if (count && counted[kind].cause)
			add(list, counted[kind].cause, count, !counted[kind].has_all_calls,
			    counted[kind].remedy, "%s %s %s", counted[kind].before,
			    human_amount(count, counted[kind].noun).text, counted[kind].after);
	}
}

// The heads of the chunks count the gaps, so this needs no replay.
static void add_gaps(GArray *list, const struct query *query)
{
	const struct selection *selection = &query->selection;
	uint64_t lost = 0, events = 0;
	bool drops = false;

	EACH_POINTER (const struct thread, thread, query->run->threads) {
		if (!query_has_thread(query, thread))
			continue;
		uint64_t start = thread->first;

		for (size_t i = 0; i < thread->chunks->len; i++) {
			const struct chunk_ref *chunk = thread_chunk(thread, i);
			uint64_t end = trace_time(thread->trace, chunk->end);

			if (end >= selection->from && (!selection->to || start <= selection->to)) {
				lost += chunk->lost;
				events += chunk->lost + chunk->events;
				drops |= chunk->lost && !thread->trace->info.waits;
			}
			start = end;
		}
	}
	if (lost)
		add(list, "lost_in_gaps", lost, true,
		    drops ? "use REC_FULL=wait or raise REC_RING"
			  : "even REC_FULL=wait could not wait",
		    "lost %s of %s (%s) to full rings, so it has gaps", human_count(lost).text,
		    human_amount(events, "event").text, human_share(lost, events).text);
}

// The events that an ending counts as lost, but under none of its causes.
static void add_other_losses(GArray *list, const struct run *run)
{
	uint64_t unwritten = 0, unrecovered = 0, unexplained = 0;

	EACH_POINTER (const struct trace, trace, run->traces) {
		const struct ending *ending = &trace->ending;
		uint64_t rest = ending->lost;

		for (size_t kind = 0; kind <= OMITTED_TOO_DEEP; kind++)
			rest -= min_u64(rest, ending->omitted[kind]);
		*(ending->error       ? &unwritten
		  : ending->recovered ? &unrecovered
				      : &unexplained) += rest;
	}
	if (unwritten)
		add(list, "lost_unwritten", unwritten, true, "record where there is room to write",
		    "lost %s that could not be written", human_amount(unwritten, "event").text);
	if (unrecovered)
		add(list, "lost_unrecovered", unrecovered, true, "see `rectrace doctor`",
		    "lost about %s that could not be read from the rings",
		    human_amount(unrecovered, "event").text);
	if (unexplained)
		add(list, "lost", unexplained, true, "a newer librec would say why",
		    "lost %s outside any thread", human_amount(unexplained, "event").text);
}

static void add_states(GArray *list, const struct query *query)
{
	const struct anomalies *met = &query->walker.anomalies;
	uint64_t damaged = 0, running = 0, cut = 0;
	bool has_had_room = true;

	EACH_POINTER (const struct trace, trace, query->run->traces) {
		has_had_room &= !trace->ending.omitted[OMITTED_NAMES];
		damaged += trace->damaged;
		running += trace->state == TRACE_RUNNING;
		cut += trace->state == TRACE_CUT || (trace->ending.error && !trace->ending.lost);
	}
	if (met->damaged)
		add(list, "damaged", met->damaged, true, "read another copy if there is one",
		    "is damaged in chunks that held %s", human_amount(met->damaged, "event").text);
	else if (damaged)
		add(list, "damaged", 0, true, NULL, "is damaged");
	if (running)
		add(list, "running", running, true, NULL, "is still being recorded");
	if (cut)
		add(list, "cut", cut, true, NULL, "is cut short");
	if (met->marks_lost)
		add(list, "lost_marks", met->marks_lost, true, "record with REC_FULL=wait",
		    "lost %s besides enters and exits", human_amount(met->marks_lost, "mark").text);
	if (met->overflowed)
		add(list, "overflowed", met->overflowed, true,
		    has_had_room ? "make fewer names" : counted[OMITTED_NAMES].remedy,
		    "has more names than the recorder could keep: %s share one",
		    human_amount(met->overflowed, "call").text);
}

static char *list_pids(const struct child_entry *children, size_t count)
{
	GString *text = g_string_new(count > 1 ? "processes " : "process ");

	for (size_t i = 0; i < MIN(count, PIDS_NAMED); i++)
		g_string_append_printf(text, "%s%" PRIu64, i ? ", " : "", children[i].pid);
	if (count > PIDS_NAMED)
		g_string_append_printf(text, " and %s more", human_count(count - PIDS_NAMED).text);
	return g_string_free(text, false);
}

static const char *remedy_for_child(int error)
{
	switch (error) {
	case ENOTSUP:
		return "after _Fork(), clone() or TSan, exec first";
	case EDEADLK:
		return "the fork met a busy thread, so record again";
	case ECHILD:
		return "record to a file, not a pipe or a device";
	case EACCES:
	case EPERM:
	case ENOENT:
	case EROFS:
		return "let it write in the trace's folder or " REFUGE_FOLDER;
	default:
		return "the child's standard error says more";
	}
}

// Return: NULL if @error is not about a program that the agent could not get into.
static const char *obstacle_of_child(int error, const char **remedy)
{
	*remedy = "build it with `rectrace cc`";
	switch (error) {
	case CHILD_ENVIRONMENT:
		*remedy = "pass on LD_PRELOAD and REC_*";
		return "its environment lacks librec's variables";
	case CHILD_STATIC:
		return "it is linked statically";
	case CHILD_FOREIGN:
		return "it is not a 64-bit program for x86-64 and glibc";
	case CHILD_PRIVILEGED:
		*remedy = "run a plain copy";
		return "it is set-user-id or set-group-id, or has capabilities";
	default:
		return NULL;
	}
}

// A process has a trace for each program that it has run. Return: the ids of those processes in
// @absent of which @run has a later one.
static GHashTable *find_continued(const struct run *run, const struct child_entry *absent,
				  size_t count)
{
	g_autoptr(GHashTable) parents = pairs_create(g_free);
	GHashTable *pids = g_hash_table_new(g_int64_hash, g_int64_equal);

	EACH_POINTER (const struct trace, trace, run->traces)
		pairs_get(parents, trace->info.parent, trace->info.pid, sizeof(struct pair));
	for (size_t i = 0; i < count; i++)
		if (absent[i].id && pairs_find(parents, absent[i].id, absent[i].pid))
			g_hash_table_add(pids, (void *)&absent[i].pid);
	return pids;
}

// The @count entries are in order of pid. Their files were all removed, or are all not found.
static void add_fileless(GArray *list, const struct run *run, const struct child_entry *absent,
			 size_t count)
{
	g_autoptr(GHashTable) continued = find_continued(run, absent, count);
	g_autoptr(GArray) whole = g_array_new(false, false, sizeof(*absent));
	g_autoptr(GArray) begun = g_array_new(false, false, sizeof(*absent));
	g_autoptr(GString) what = g_string_new(NULL);

	for (size_t i = 0; i < count; i++)
		if (!i || absent[i].pid != absent[i - 1].pid)
			g_array_append_val(g_hash_table_contains(continued, &absent[i].pid) ? begun
											    : whole,
					   absent[i]);

	g_autofree char *gone = list_pids((void *)whole->data, whole->len);
	g_autofree char *gone_on = list_pids((void *)begun->data, begun->len);

	if (whole->len)
		g_string_append_printf(what, "%s%s", gone, begun->len ? " and " : "");
	if (begun->len)
		g_string_append_printf(what, "%s before exec", gone_on);
	if (absent->error == CHILD_REMOVED) {
		add(list, "removed", whole->len + begun->len, true,
		    "a larger REC_RETAIN keeps more",
		    "lacks %s, whose file%s removed to keep to REC_RETAIN", what->str,
		    count > 1 ? "s were" : " was");
		g_array_index(list, struct omitted, list->len - 1).is_expected = true;
	} else {
		add(list, "files", whole->len + begun->len, true,
		    "keep a run's NAME.PID" TRACE_SUFFIX " files together",
		    "lacks the file%s of %s", count > 1 ? "s" : "", what->str);
	}
}

static void add_absent(GArray *list, const struct run *run)
{
	const struct child_entry *absent = (void *)run->absent->data;
	uint64_t unrecorded = 0, named = 0;

	for (size_t at = 0, count; at < run->absent->len; at += count) {
		int error = (int)absent[at].error;

		for (count = 1; at + count < run->absent->len; count++)
			if (absent[at + count].error != absent[at].error)
				break;
		g_autofree char *who = list_pids(absent + at, count);
		const char *remedy, *obstacle = obstacle_of_child(error, &remedy);

		if (obstacle)
			add(list, "children", count, true, remedy,
			    "lacks calls in %s, which ran untraced (%s)", who, obstacle);
		else if (error == CHILD_EXECUTED_ATTACHED)
			add(list, "children", count, true, "attach again to record that one",
			    "ends where %s ran another program (exec)", who);
		else if (error == CHILD_REMOVED || !error)
			add_fileless(list, run, absent + at, count);
		else if (error == CHILD_FORKED_ATTACHED)
			add(list, "children", count, true, "attach to it, or use `rectrace record`",
			    "lacks %s, forked while rectrace was attached", who);
		else
			add(list, "children", count, true, remedy_for_child(error),
			    "lacks %s, which could not record (%s)", who, g_strerror(error));
		named += error && !absent[at].id && error != CHILD_EXECUTED_ATTACHED ? count : 0;
	}
	EACH_POINTER (const struct trace, trace, run->traces)
		unrecorded += trace->ending.omitted[OMITTED_CHILDREN];
	if (unrecorded > named)
		add(list, "children", unrecorded - named, true, remedy_for_child(0),
		    "lacks %s %schild process%s that could not record",
		    human_count(unrecorded - named).text, named ? "more " : "",
		    unrecorded - named > 1 ? "es" : "");
}

// Those of a rotated trace that lie between two that are read.
static void add_missing_files(GArray *list, const struct trace *trace)
{
	g_autoptr(GString) names = g_string_new(NULL);
	uint64_t count = 0, named = 0;
	char own[PATH_MAX], path[PATH_MAX];

	g_strlcpy(own, trace->path, sizeof(own));
	if (rotated_number(own))
		g_strlcpy(g_strrstr(own, ROTATED_INFIX), TRACE_SUFFIX, sizeof(TRACE_SUFFIX));
	for (unsigned i = 1; i < trace->files->len; i++) {
		uint64_t number = trace_file(trace, i - 1)->number + 1;
		uint64_t end = trace_file(trace, i)->number;

		count += end - number;
		for (; number < end && named < FILES_NAMED && rotated_path(path, own, number);
		     number++)
			g_string_append_printf(names, "%s%s", named++ ? ", " : "", path);
	}
	if (count > named)
		g_string_append_printf(names, " and %s more", human_count(count - named).text);
	if (count)
		add(list, "files", count, true, "keep a trace's rotated files in one folder",
		    "lacks %s, so it has a gap", names->str);
}

// The modules that were refused for one reason.
struct refusal {
	const struct module_plan *first;
	uint64_t count;
};

static void add_refusal(GArray *list, const struct refusal *refusal)
{
	const struct module *module = refusal->first->module;
	uint64_t others = refusal->count - 1;

	add(list, "refused", refusal->count, true, SEE_MODULES,
	    "lacks calls%s%s%s%s that could not be instrumented (%s)", module ? " in " : "",
	    module ? module->path : "", module && others ? " and " : "",
	    module && others ? human_amount(others, "other module").text : "",
	    refusal->first->refusal);
}

static void add_refusals(GArray *list, const struct run *run)
{
	struct refusal refusals[REFUSALS_NAMED] = { 0 };
	uint64_t rest = 0;

	EACH_VALUE (const struct module_plan, plan, run->plans) {
		size_t at = 0;

		if (!plan->refusal)
			continue;
		while (at < REFUSALS_NAMED && refusals[at].count &&
		       strcmp(refusals[at].first->refusal, plan->refusal) != 0)
			at++;
		if (at == REFUSALS_NAMED)
			rest++;
		else if (!refusals[at].count || !refusals[at].first->module)
			refusals[at] = (struct refusal){ plan, 1 };
		else
			refusals[at].count += !!plan->module;
	}
	for (size_t at = 0; at < REFUSALS_NAMED && refusals[at].count; at++)
		add_refusal(list, &refusals[at]);
	if (rest)
		add(list, "refused", rest, true, SEE_MODULES,
		    "lacks calls in %s that could not be instrumented for other reasons",
		    human_amount(rest, "module").text);
}

static void omitted_deinit(void *omitted)
{
	g_free(((struct omitted *)omitted)->text);
}

GArray *query_omissions(const struct query *query)
{
	GArray *list = g_array_new(false, false, sizeof(struct omitted));

	g_array_set_clear_func(list, omitted_deinit);
	add_gaps(list, query);
	add_other_losses(list, query->run);
	add_counted(list, query->run);
	add_refusals(list, query->run);
	add_absent(list, query->run);
	EACH_POINTER (const struct trace, trace, query->run->traces)
		if (trace->resumed_at)
			add_missing_files(list, trace);
	add_states(list, query);
	return list;
}

char *omitted_message(const struct omitted *omitted, const char *who)
{
	return g_strconcat(who, " ", omitted->text, omitted->remedy ? "; " : NULL, omitted->remedy,
			   NULL);
}
