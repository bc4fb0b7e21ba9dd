// Searches, which all end at a call or a mark.
#include <inttypes.h>

#include "index/find.h"
#include "query/span_id.h"
#include "view/request.h"

static void put_hit(struct out *out, struct hit hit)
{
	if (hit.thread)
		out_printf(out, "{\"thread\":\"%s\",\"start\":%" PRIu64 ",\"id\":%" PRIu64 "}",
			   thread_key(hit.thread).text, hit.start, hit.id);
	else
		out_string(out, "null");
}

static enum find_order take_order(struct request *request)
{
	static const char *const words[] = { "next", "previous", "longest" };
	const char *word = request_text(request, "order");

	for (enum find_order order = 0; order < ARRAY_SIZE(words); order++)
		if (!g_strcmp0(word, words[order]))
			return order;
	request_refuse(request, "order: expected next, previous or longest");
	return FIND_NEXT;
}

// The least duration in @bin or a later one.
static uint64_t bin_start(uint64_t bin)
{
	uint64_t low = 0, high = NUMBER_MAX;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (page_bin(middle) < bin)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

// The page knows a name only as it shows it.
static const bool *names_shown_as(struct query *query, const char *text)
{
	bool *names = pool_new(query->pool, bool, query->run->names->len + 1);
	g_autoptr(GString) shown = g_string_new(NULL);

	EACH_POINTER (const struct name, name, query->run->names) {
		page_shown(g_string_truncate(shown, 0), text_of(page_name(name)));
		names[name->index] = !strcmp(shown->str, text);
	}
	return names;
}

static void take_row(struct request *request, struct find *find, const char *name)
{
	uint64_t bin = request_number(request, "bin", NUMBER_MAX);

	find->pattern.names = names_shown_as(request->query, name);
	find->whole = true;
	find->from = request_number(request, "from", 0);
	find->to = request_number(request, "to", NUMBER_MAX);
	if (bin != NUMBER_MAX) {
		find->least = bin_start(bin);
		find->most = bin_start(bin + 1) - 1;
	}
}

void answer_find(struct request *request)
{
	const char *search = request_text(request, "search"), *name = request_text(request, "name");
	struct find find = { take_order(request), .most = UINT64_MAX };
	struct found_span span;

	find.after.start = request_number(request, "start", 0);
	find.after.id = request_number(request, "id", 0);
	if (find.after.id)
		find.after.thread = request_thread(request, "thread");
	if (!search == !name || (search && find.order == FIND_LONGEST))
		request_refuse(request, "expected a name, or a search for the next or previous");
	else if (name)
		take_row(request, &find, name);
	if (!request_is_sound(request))
		return;
	if (search && span_id_resolve(request->query, "", search, &span, NULL)) {
		put_hit(request->out, (struct hit){ span.thread, span.start, span.id });
		return;
	}
	if (search) {
		find.pattern = request_pattern(request, search);
		find.marks = UINT64_MAX;
	}
	put_hit(request->out, index_find(request->source->index, &request->query->walker, &find));
}

struct arrow {
	enum marker_kind end; // that is wanted
	uint64_t flow;
	struct fields fields;
};

static bool is_other_end(void *data, const struct event *event)
{
	struct arrow *arrow = data;
	struct marker marker;

	return marker_of_mark(&marker, event, &arrow->fields) && marker.kind == arrow->end &&
	       marker.flow == arrow->flow;
}

// The next mark that takes a link up, or the previous one that makes it.
void answer_link(struct request *request)
{
	struct find find = { take_order(request), .wants_mark = true };
	bool is_next = find.order == FIND_NEXT;
	struct arrow arrow = { is_next ? MARKER_FLOW_IN : MARKER_FLOW_OUT };

	// An end at the very same time counts.
	find.after.start = request_number(request, "start", REQUIRED) + !is_next;
	if (!g_ascii_string_to_unsigned(request_text(request, "flow") ?: "", 16, 0, UINT64_MAX,
					&arrow.flow, NULL))
		request_refuse(request, "flow: expected a hexadecimal number");
	if (!request_is_sound(request))
		return;
	for (enum mark_kind kind = 0; kind < MARK_THREAD_BEGIN; kind++)
		if (mark_type(&(struct mark){ kind })->marker.kind == arrow.end)
			find.marks |= mark_bit(kind);
	find.pattern = (struct pattern){ NULL, is_other_end, &arrow };
	put_hit(request->out, index_find(request->source->index, &request->query->walker, &find));
	fields_deinit(&arrow.fields);
}
