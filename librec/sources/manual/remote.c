// W3C Trace Context: spans whose parent is in another process, and headers that name ours.
#include "emit/call.h"
#include "emit/emit.h"
#include "policy/context.h"
#include "sources/manual/site.h"

#define TRACEPARENT_LENGTH (REC_TRACEPARENT_SIZE - 1)
#define TRACE_AT 3
#define PARENT_AT 36
#define FLAGS_AT 53
#define FLAG_SAMPLED 1
#define FLAG_RANDOM 2 // the trace id is, so others may sample by it

static const char digits[] = "0123456789abcdef";

static bool read_hex(const char *at, int count, uint64_t *value)
{
	for (*value = 0; count--; at++) {
		uint64_t digit = 0;

		while (digit < 16 && digits[digit] != *at)
			digit++;
		if (digit == 16)
			return false;
		*value = *value << 4 | digit;
	}
	return true;
}

static const char *skip_blanks(const char *at)
{
	while (*at == ' ' || *at == '\t' || *at == '\r' || *at == '\n')
		at++;
	return at;
}

static void write_hex(char *at, uint64_t value)
{
	for (int i = 15; i >= 0; i--, value >>= 4)
		at[i] = digits[value & 15];
}

// @ids gets the two halves of the trace id, the parent id, and the flags that are passed on.
static bool parse(const char *header, uint64_t ids[4])
{
	uint64_t version, flags;

	if (!header)
		return false;
	header = skip_blanks(header);
	if (strnlen(header, TRACEPARENT_LENGTH) < TRACEPARENT_LENGTH ||
	    header[TRACE_AT - 1] != '-' || header[PARENT_AT - 1] != '-' ||
	    header[FLAGS_AT - 1] != '-' || !read_hex(header, 2, &version) ||
	    !read_hex(header + TRACE_AT, 16, &ids[0]) ||
	    !read_hex(header + TRACE_AT + 16, 16, &ids[1]) ||
	    !read_hex(header + PARENT_AT, 16, &ids[2]) || !read_hex(header + FLAGS_AT, 2, &flags))
		return false;
	const char *rest = header + TRACEPARENT_LENGTH;

	if (*skip_blanks(rest) && (!version || *rest != '-'))
		return false;
	ids[3] = flags & FLAG_RANDOM;
	return version != 255 && (ids[0] || ids[1]) && ids[2];
}

// Ids for the span of @enter: random by the trace's id, and the same each time they are asked for.
// Return: false if no trace is being written.
static bool invent(uint64_t enter, uint64_t ids[3])
{
	struct recording *recording = recording_get();
	const struct producer *producer = flow_producer(self.flow);

	if (!recording || !producer || !producer->writer.ring)
		return false;
	// Relaxed: only this thread stores it. The key is the low half of the enter's position.
	uint64_t pos =
		atomic_load_explicit(&producer->writer.ring->write_pos, memory_order_relaxed);
	uint64_t seed = mix_u64(recording->id + producer->index);

	pos -= (uint32_t)(pos - record_key(enter));
	for (int i = 0; i < 3; i++)
		ids[i] = max_u64(mix_u64(mix_u64(seed + (uint64_t)i) + pos), 1);
	return true;
}

rec_span_t rec_enter_remote_(uint64_t *site, const char *where, const char *function,
			     const char *traceparent)
{
	uint32_t id = site_of_literal((struct literal){ site, where, function }, SITE_SPAN,
				      REC_INFO, false);
	rec_span_t span = call_enter_span(call_admit_span(id, CALLER_SP()));
	uint64_t enter = span_record(span), ids[4];

	if (!enter)
		return span;
	if (!parse(traceparent, ids)) {
		if (!invent(enter, ids))
			return span;
		ids[2] = ids[3] = 0;
	}
	emit_numbers(MARK_REMOTE, enter, ids, ids[3] ? 4 : 3);
	context_push(enter, (struct context){ { ids[0], ids[1] }, sample_get(), ids[3] });
	span.bits |= REC_OUT_OF_LINE_;
	return span;
}

bool span_traceparent(rec_span_t span, char traceparent[REC_TRACEPARENT_SIZE])
{
	struct context context = context_get();
	uint64_t enter = span_record(span), ids[3];

	if (!traceparent)
		return false;
	traceparent[0] = '\0';
	if (!enter || !invent(enter, ids))
		return false;
	if (context.trace[0] || context.trace[1])
		memcpy(ids, context.trace, sizeof(context.trace));
	emit_numbers(MARK_GIVEN, enter, ids, 3);
	memcpy(traceparent, "00-00000000000000000000000000000000-0000000000000000-01",
	       REC_TRACEPARENT_SIZE);
	write_hex(traceparent + TRACE_AT, ids[0]);
	write_hex(traceparent + TRACE_AT + 16, ids[1]);
	write_hex(traceparent + PARENT_AT, ids[2]);
	traceparent[FLAGS_AT + 1] = digits[FLAG_SAMPLED | (context.is_random ? FLAG_RANDOM : 0)];
	return true;
}
