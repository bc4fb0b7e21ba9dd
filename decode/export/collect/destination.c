#include "export/collect/destination.h"

#include <signal.h>

#include "base/units.h"
#include "export/collect/variables.h"
#include "render/message.h"

#define COMPLAINTS_MAX 5
#define COMPLAINT_SIZE_MAX 300

struct collector_options collector_options;

const struct flag collector_flags[] = {
	{ "endpoint", "URL", FLAG_TEXT, &collector_options.endpoint,
	  "otlp, zipkin: send to this collector, as in http://localhost:4318" },
	{ "follow", NULL, FLAG_SWITCH, &collector_options.follow,
	  "otlp, zipkin: go on exporting spans from a running program, until it ends", 'f' },
	{ "metrics", NULL, FLAG_SWITCH, &collector_options.metrics,
	  "otlp: export counters and each name's latency histogram, in place of spans" },
	{ "checkpoint", "FILE", FLAG_TEXT, &collector_options.checkpoint,
	  "otlp --metrics: export only what is new since the last export with this file" },
	{ 0 },
};

void destination_init(struct destination *destination, const struct protocol *protocol,
		      const char *output, bool (*persists)(const void *context),
		      const void *context)
{
	const char *endpoint = collector_options.endpoint;
	const char *variable = variable_choose(protocol->prefixes, "ENDPOINT");
	const char *wire = variable_choose(protocol->prefixes, "PROTOCOL");
	bool is_base = !endpoint && !g_str_has_prefix(variable, protocol->prefixes[0]);
	struct http_options options = {
		.url = endpoint ? endpoint : variable_text(variable),
		.source = endpoint ? "--endpoint" : variable,
		.default_path = endpoint ? protocol->path : NULL,
		.added_path = is_base ? protocol->path : NULL,
		.content_type = protocol->content_type,
		.prefixes = protocol->prefixes,
		.persists = persists,
		.context = context,
	};

	*destination = (struct destination){ protocol };
	if (output && endpoint)
		fail("-o names a file, but --endpoint sends the %ss elsewhere; give only one",
		     protocol->item);
	if (output || !options.url)
		return;
	if (variable_text(wire) && g_ascii_strcasecmp(variable_text(wire), "http/protobuf"))
		warn_user("%s='%s' is ignored: %ss go as %s over HTTP (OTLP's port for that is "
			  "4318, not 4317)",
			  wire, variable_text(wire), protocol->item, protocol->content_type);
	(void)signal(SIGPIPE, SIG_IGN);
	destination->http = http_create(&options);
}

void destination_open(struct destination *destination)
{
	if (destination->http)
		return;
	destination->out = export_open_output();
	out_string(destination->out, destination->protocol->opening);
}

void destination_close(struct destination *destination)
{
	if (!destination->out)
		return;
	out_string(destination->out, destination->protocol->closing);
	g_clear_pointer(&destination->out, out_close);
}

static void complain(struct destination *destination, const struct http_reply *reply, uint64_t lost,
		     GString *message)
{
	const char *url = http_shown_url(destination->http), *colon = message->len ? ": " : "";
	struct human amount = human_amount(lost, destination->protocol->item);

	if (destination->complaints++ >= COMPLAINTS_MAX && !destination->given_up)
		return;
	g_string_truncate(message, COMPLAINT_SIZE_MAX);
	if (reply->outcome != HTTP_ACCEPTED)
		say_always("warning: cannot %s %s to %s: %s%s%s",
			   reply->outcome == HTTP_UNCLEAR ? "confirm sending" : "send", amount.text,
			   url, reply->problem, colon, g_strstrip(message->str));
	else if (lost)
		say_always("warning: %s rejected %s%s%s", url, amount.text, colon, message->str);
	else
		warn_user("%s says: %s", url, message->str);
}

static void post_batch(struct destination *destination, struct text batch, uint64_t count)
{
	const struct protocol *protocol = destination->protocol;
	g_autoptr(GString) body = g_string_new(protocol->opening);
	g_autoptr(GString) message = g_string_new(NULL);
	uint64_t rejected = 0;

	g_string_append_len(body, batch.data, (gssize)batch.size);
	g_string_append(body, protocol->closing);

	struct http_reply reply = http_post(destination->http, string_text(body));
	bool is_read = protocol->read_reply && protocol->read_reply(&reply, &rejected, message);

	if (reply.outcome == HTTP_ACCEPTED && protocol->read_reply && !is_read) {
		reply.outcome = HTTP_UNCLEAR;
		reply.problem = "the reply is not a collector's";
	}

	bool accepted = reply.outcome == HTTP_ACCEPTED;

	if (!accepted && !is_read && reply.body.size)
		g_string_append_len(message, reply.body.data, (gssize)reply.body.size);
	rejected = accepted ? min_u64(rejected, count) : count;
	destination->in_doubt |= reply.outcome == HTTP_UNCLEAR;
	destination->delivered += count - rejected;
	destination->undelivered += rejected;
	destination->given_up =
		reply.outcome == HTTP_HOPELESS ||
		(destination->resumes && !accepted && reply.outcome != HTTP_REFUSED);
	if (rejected || message->len)
		complain(destination, &reply, rejected, message);
}

void destination_put(struct destination *destination, struct text batch, uint64_t count)
{
	if (destination->given_up) {
		destination->undelivered += count;
	} else if (destination->http) {
		post_batch(destination, batch, count);
	} else {
		if (destination->delivered)
			out_string(destination->out, destination->protocol->separator);
		out_text(destination->out, batch);
		destination->delivered += count;
	}
}

enum status destination_conclude(struct destination *destination, const char *advice)
{
	if (!destination->http)
		return STATUS_DONE;

	const char *url = http_shown_url(destination->http);
	struct human all = human_amount(destination->delivered + destination->undelivered,
					destination->protocol->item);

	if (destination->undelivered)
		say_always("error: %s of %s %s %s. %s", human_count(destination->undelivered).text,
			   all.text,
			   destination->in_doubt ? "may not have reached" : "did not reach", url,
			   advice);
	else
		say("sent %s to %s", all.text, url);
	g_clear_pointer(&destination->http, http_destroy);
	return destination->undelivered ? STATUS_ERROR : STATUS_DONE;
}
