#include "cmd/slowest_verdicts.h"

#include "query/span_id.h"
#include "render/causes.h"
#include "render/message.h"
#include "render/results.h"

#define VERDICTS_SHOWN 10

void verdicts_print(const struct explanation *explanation, struct out *out)
{
	const GArray *verdicts = explanation->verdicts;
	bool wants_sched = false;

	for (unsigned i = 0; i < MIN(verdicts->len, VERDICTS_SHOWN); i++) {
		const struct verdict *verdict = &g_array_index(verdicts, struct verdict, i);
		const struct run *run = verdict_longest(verdict)->thread->trace->run;
		g_autofree char *sentence = verdict_sentence(explanation, verdict);

		out_styled(out, STYLE_BOLD, "%s", sentence);
		out_char(out, '\n');
		wants_sched |=
			verdict->activity == ACTIVITY_UNKNOWN && !run->sched && !run->logical;
	}
	put_rows_left_out(out, verdicts->len, VERDICTS_SHOWN);
	if (wants_sched && !quiet)
		out_styled(out, STYLE_DIM,
			   "Record with --sched to tell computing from sleeping and from waiting "
			   "for a core.\n");
	if (verdicts->len)
		out_char(out, '\n');
}

static void write_group(const struct explanation *explanation, struct json *json,
			const struct verdict *verdict)
{
	const struct thread *holder = verdict->holder.thread;
	const GArray *values = verdict_longest(verdict)->values;
	g_autofree char *sentence = verdict_sentence(explanation, verdict);

	json_open(json, NULL, '{');
	json_string(json, "verdict", sentence);
	json_string(json, "cause", activity_key(verdict->activity));
	json_path(json, "path", explanation->paths, verdict->path);
	json_time(json, "time", verdict_mean(verdict, verdict->time), true);
	json_time(json, "total", verdict_mean(verdict, verdict->total), true);
	json_string(json, "lock", verdict->lock ? verdict->lock->text : NULL);
	json_string(json, "holder", holder ? holder->label : NULL);
	json_path(json, "holder_path", explanation->paths, verdict->holder.path);
	json_fields(json, "values", (void *)values->data, values->len);
	json_open(json, "ids", '[');
	EACH_POINTER (const struct instance, call, verdict->calls)
		json_string(json, NULL, span_id_text(call->thread, call->frame.id).text);
	json_close_list(json);
}

void verdicts_write(const struct explanation *explanation, struct json *json)
{
	const GArray *verdicts = explanation->verdicts;
	g_autofree char *first =
		verdicts->len ? verdict_sentence(explanation, (void *)verdicts->data) : NULL;

	json_string(json, "verdict", first);
	json_open(json, "groups", '[');
	EACH_ELEMENT (const struct verdict, verdict, verdicts)
		write_group(explanation, json, verdict);
	json_close(json, ']');
}
