// rectrace ctl: shows and changes what a running program records.
#include <inttypes.h>

#include "base/units.h"
#include "cli/command.h"
#include "launch/mailbox.h"
#include "render/json.h"
#include "render/message.h"
#include "render/rule_hints.h"
#include "render/table.h"

#define ACTIONS                                                                         \
	"status, snapshot, pause, resume, filter RULES, level LEVEL, sample [NAME:]N, " \
	"trigger TRIGGERS|off, mute auto|off|DURATION and timing all|adaptive"

static bool as_json;

static const struct flag ctl_flags[] = {
	{ "json", NULL, FLAG_SWITCH, &as_json, "Print the status as JSON, after any action" },
	{ 0 },
};

struct status_view {
	int pid;
	const struct answer *answer;
	const struct answer_rest *rest;
	const char *trace;
	uint64_t keep, held;
};

static void ask_to_set(struct request *request, const char *option, const char *value)
{
	g_autofree char *file = value[0] == '@' && !strcmp(option, "filter")
					? g_canonicalize_filename(value + 1, NULL)
					: NULL;
	// The program reads the file, from a working folder of its own.
	g_autofree char *sent = file ? g_strconcat("@", file, NULL) : g_strdup(value);

	request->kind = REQUEST_SET;
	g_strlcpy(request->option, option, sizeof(request->option));
	if (!text_copy(request->value, sizeof(request->value), text_of(sent)))
		fail("the %s is longer than %d bytes; a filter can be put in a file, and given as "
		     "@FILE",
		     option, MAILBOX_TEXT_MAX - 1);
}

static void parse_action(struct request *request, char **words, size_t count)
{
	const char *action = count ? words[0] : "status";
	const struct setting *setting = setting_find(action);
	bool takes_value = setting && setting->changes && setting->argument;

	if (takes_value && count != 2)
		fail("%s takes one value: %s", action, setting->argument);
	if (takes_value)
		ask_to_set(request, action, words[1]);
	else if (!strcmp(action, "pause") || !strcmp(action, "resume"))
		ask_to_set(request, "paused", action[0] == 'p' ? "on" : "off");
	else if (!strcmp(action, "snapshot"))
		request->kind = REQUEST_SNAPSHOT;
	else if (strcmp(action, "status") != 0)
		fail("'%s' is no action; there are " ACTIONS, action);
	if (!takes_value && count > 1)
		fail("%s takes no value", action);
}

static bool is_newer_than_0_1(const struct request *request)
{
	return g_strv_contains((const char *const[]){ "trigger", "mute", "timing", NULL },
			       request->option);
}

static const char *or_null(const char *string)
{
	return *string ? string : NULL;
}

static void json_triggers(struct json *json, const struct answer_rest *rest)
{
	char text[TRIGGER_TEXT_MAX];

	json_open(json, "triggers", '[');
	for (size_t i = 0; i < rest->triggers.count; i++) {
		const struct trigger_settings *trigger = &rest->triggers.items[i];

		trigger_format(trigger, text);
		json_open(json, NULL, '{');
		json_string(json, "trigger", text);
		json_uint(json, "fired", rest->fired[i]);
		json_uint(json, "max", trigger->max);
		json_bool(json, "used_up", rest->fired[i] >= trigger->max);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static const char *timing_name(const struct answer_rest *rest)
{
	return rest->adaptive ? "adaptive" : "all";
}

static void print_json(struct out *out, const struct status_view *view)
{
	const struct answer *answer = view->answer;
	const struct answer_rest *rest = view->rest;
	struct json json = { .out = out };

	json_open(&json, NULL, '{');
	json_uint(&json, "pid", (uint64_t)view->pid);
	json_string(&json, "path", view->trace);
	json_bool(&json, "paused", answer->choices.paused);
	json_uint(&json, "events", answer->events);
	json_uint(&json, "lost", answer->lost);
	json_uint(&json, "threads", answer->threads);
	json_string(&json, "filter", or_null(answer->filter));
	json_string(&json, "level", level_name(answer->choices.level));
	json_uint(&json, "sample", answer->choices.sample);
	json_string(&json, "sample_name", or_null(answer->choices.sampled));
	json_string(&json, "timing", timing_name(rest));
	json_optional(&json, "mute_ns", rest->mute_ns, rest->is_given);
	json_optional(&json, "muted", rest->muted, rest->is_given);
	json_optional(&json, "keep_bytes", view->keep, view->keep);
	json_optional(&json, "held_bytes", view->held, view->keep);
	json_string(&json, "trigger_name",
		    rest->triggers.count ? rest->triggers.items[0].name : NULL);
	json_uint(&json, "triggered", answer->triggered);
	json_triggers(&json, rest);
	json_uint(&json, "snapshots", answer->snapshots);
	json_string(&json, "snapshot", or_null(answer->snapshot));
	json_close(&json, '}');
}

static void put_triggers(struct out *out, const struct answer_rest *rest)
{
	char text[TRIGGER_TEXT_MAX];

	for (size_t i = 0; i < rest->triggers.count; i++) {
		const struct trigger_settings *trigger = &rest->triggers.items[i];

		trigger_format(trigger, text);
		put_fact(out, "trigger", "%s has fired %" PRIu64 " of at most %s%s", text,
			 rest->fired[i], human_amount(trigger->max, "time").text,
			 rest->fired[i] >= trigger->max ? ", and is used up" : "");
	}
}

static void print_status(struct out *out, const struct status_view *view)
{
	const struct answer *answer = view->answer;
	const struct choices *choices = &answer->choices;

	out_styled(out, STYLE_BOLD, "process %d is %s\n", view->pid,
		   choices->paused ? "paused" : "recording");
	put_fact(out, "trace", "%s", view->trace);
	put_fact(out, "so far", "%s in %s, %s lost", human_amount(answer->events, "event").text,
		 human_amount(answer->threads, "thread").text, human_count(answer->lost).text);
	put_fact(out, "filter", "%s", *answer->filter ? answer->filter : "none");
	put_fact(out, "level", "%s", level_name(choices->level));
	if (choices->sample > 1)
		put_fact(out, "sample", "one in %s of %s", human_count(choices->sample).text,
			 *choices->sampled ? choices->sampled : "the outermost spans");
	put_fact(out, "timing", "%s", timing_name(view->rest));
	if (view->rest->mute_ns)
		put_fact(out, "mute", "under %s; %s muted",
			 human_time(view->rest->mute_ns, false).text,
			 human_amount(view->rest->muted, "function").text);
	else if (view->rest->is_given)
		put_fact(out, "mute", "off");
	if (view->keep)
		put_fact(out, "keep", "%s of %s in use", human_size(view->held).text,
			 human_size(view->keep).text);
	put_triggers(out, view->rest);
	if (answer->snapshots)
		put_fact(out, "snapshots", "%" PRIu64 ", the latest %s", answer->snapshots,
			 answer->snapshot);
}

static enum status ctl_run(char **operands)
{
	static struct request request;
	size_t count = g_strv_length(operands);
	guint64 pid;

	// Flags end at the pid, so that a rule may begin with a dash.
	if (count > 1 && !strcmp(operands[count - 1], "--json")) {
		as_json = true;
		count--;
	}
	if (!count)
		fail("ctl needs the id of a process, and then one of " ACTIONS);
	if (!g_ascii_string_to_unsigned(operands[0], 10, 1, INT_MAX, &pid, NULL))
		fail("'%s' is not the id of a process", operands[0]);
	parse_action(&request, operands + 1, count - 1);

	struct ring_file_header *header = mailbox_open((int)pid);
	g_autofree char *trace = g_strndup(header->trace_path, sizeof(header->trace_path));

	if (request.kind == REQUEST_SNAPSHOT && !header->store.size)
		fail("process %d is no flight recorder (REC_KEEP): all that it records is in %s "
		     "already",
		     (int)pid, trace);

	if (header->magic == RING_FILE_MAGIC_1 && is_newer_than_0_1(&request))
		fail("process %d runs librec 0.1.0, which cannot change \"%s\" while recording; "
		     "restart it with a newer librec",
		     (int)pid, request.option);

	const struct whole_answer *answer = mailbox_ask(header, (int)pid, &request);
	struct status_view view = { (int)pid, &answer->first, &answer->rest, trace,
				    header->store.size };
	uint64_t head = header->store.head;

	if (*view.answer->problem)
		fail("%s", view.answer->problem);
	view.held = head - MIN(head, header->store.tail);

	g_autoptr(out_t) out = out_open(NULL);

	if (as_json)
		print_json(out, &view);
	else if (request.kind == REQUEST_SNAPSHOT)
		out_safe(out, "%s\n", view.answer->snapshot);
	else
		print_status(out, &view);
	out_flush(out);
	// A script that polls should not pay for reading the trace.
	if (view.rest->triggers.count && !quiet &&
	    (!strcmp(request.option, "trigger") || (!as_json && request.kind != REQUEST_SNAPSHOT)))
		hint_at_live_triggers(trace, &view.rest->triggers);
	return STATUS_DONE;
}

COMMAND(ctl, .operands = "PID [ACTION [VALUE]]",
	.summary = "Show or change what a running program records",
	.details = "The actions are " ACTIONS
		   ". `snapshot` waits for a flight recorder to save what it holds, and prints the "
		   "file's name; the others print the status. It works through the program's ring "
		   "file, so for the same user only, and with no signal or socket.",
	.flags = FLAG_TABLES(ctl_flags), .runs_program = true,
	.examples = EXAMPLES({ "ctl 4242", "Show what process 4242 is recording." },
			     { "ctl 4242 snapshot", "Save what its flight recorder holds." },
			     { "ctl 4242 trigger 'request>2s,open'",
			       "From now on, save a snapshot when a request hangs." },
			     { "ctl 4242 filter '-gc/**'",
			       "From now on, leave out gc and all that it calls." }),
	.run = ctl_run);
