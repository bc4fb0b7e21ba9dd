#include "common/format/schema.h"

struct field {
	uint16_t offset;
	bool is_text;
};

struct schema {
	const struct field *fields;
	size_t count, size;
};

#define F(member)                                                                 \
	{                                                                         \
		offsetof(TYPE, member), _Generic(((TYPE *)0)->member, struct text \
						 : true, uint64_t                 \
						 : false)                         \
	}
#define SCHEMA(name, ...)                                                               \
	static const struct field name##_fields[] = { __VA_ARGS__ };                    \
	const struct schema name##_schema = { name##_fields, ARRAY_SIZE(name##_fields), \
					      sizeof(TYPE) }

#define TYPE struct process_info
SCHEMA(process_info, F(id), F(run), F(parent), F(pid), F(parent_pid), F(clock), F(start_ns),
       F(start_real_ns), F(ring_size), F(waits), F(clock_reason), F(command), F(host), F(boot),
       F(rings), F(keep), F(adaptive), F(attached), F(sched), F(rotate_size), F(rotate_count),
       F(file));
#undef TYPE

#define TYPE struct ending
_Static_assert(OMISSION_KINDS == 15, "each is a field");
SCHEMA(ending, F(kind), F(status), F(end_ns), F(recovered), F(lost), F(error), F(trigger_thread),
       F(trigger_span), F(omitted[0]), F(omitted[1]), F(omitted[2]), F(omitted[3]), F(omitted[4]),
       F(omitted[5]), F(omitted[6]), F(omitted[7]), F(omitted[8]), F(omitted[9]), F(omitted[10]),
       F(omitted[11]), F(omitted[12]), F(omitted[13]), F(omitted[14]));
#undef TYPE

#define TYPE struct log_head
SCHEMA(log_head, F(end), F(size));
#undef TYPE

#define TYPE struct site_entry
SCHEMA(site_entry, F(id), F(kind), F(name), F(file), F(line), F(function), F(module), F(address),
       F(caller_module), F(caller_address), F(level), F(scope), F(version), F(imported));
#undef TYPE

#define TYPE struct module_entry
SCHEMA(module_entry, F(id), F(path), F(build_id));
#undef TYPE

#define TYPE struct source_entry
SCHEMA(source_entry, F(site), F(name), F(file), F(line), F(caller_file), F(caller_line),
       F(address));
#undef TYPE

#define TYPE struct change_entry
SCHEMA(change_entry, F(kind), F(time_ns), F(site), F(value), F(text), F(requested));
#undef TYPE

#define TYPE struct child_entry
SCHEMA(child_entry, F(id), F(pid), F(error));
#undef TYPE

#define TYPE struct plan_entry
SCHEMA(plan_entry, F(module), F(functions), F(imports), F(skipped), F(refusal), F(choice));
#undef TYPE

#define TYPE struct firing_entry
SCHEMA(firing_entry, F(thread), F(span), F(site), F(start_ns), F(end_ns), F(open), F(trigger));
#undef TYPE

#define TYPE struct chunk_head
SCHEMA(chunk_head, F(flags), F(thread), F(sequence), F(tid), F(name), F(ring), F(ring_end),
       F(first_id), F(next_id), F(inherited_below), F(jumped_below), F(ordinal), F(events), F(lost),
       F(start), F(end), F(real_offset), F(steps), F(code_size), F(size[0]), F(size[1]), F(size[2]),
       F(size[3]), F(stored[0]), F(stored[1]), F(stored[2]), F(stored[3]), F(depth), F(base),
       F(kept), F(opened), F(held), F(palette), F(stamps), F(size[4]), F(stored[4]));
#undef TYPE

static void put_text(struct buffer *out, struct text text)
{
	buffer_put_varint(out, text.size);
	buffer_put(out, text.data, text.size);
}

void schema_put(struct buffer *out, const struct schema *schema, const void *object)
{
	for (size_t i = 0; i < schema->count; i++) {
		const void *member = (const char *)object + schema->fields[i].offset;

		if (schema->fields[i].is_text)
			put_text(out, *(const struct text *)member);
		else
			buffer_put_varint(out, *(const uint64_t *)member);
	}
}

bool schema_get(struct text bytes, const struct schema *schema, void *object)
{
	struct cursor cur = cursor_of(bytes);

	memset(object, 0, schema->size);
	for (size_t i = 0; i < schema->count && cur.left; i++) {
		void *member = (char *)object + schema->fields[i].offset;

		if (schema->fields[i].is_text)
			*(struct text *)member = cursor_text(&cur);
		else
			*(uint64_t *)member = cursor_varint(&cur);
	}
	return !cur.failed;
}

void entry_put(struct buffer *out, enum entry_type type, const void *object)
{
	static const struct schema *const schemas[] = {
		[ENTRY_SITE] = &site_entry_schema,     [ENTRY_MODULE] = &module_entry_schema,
		[ENTRY_SOURCE] = &source_entry_schema, [ENTRY_CHANGE] = &change_entry_schema,
		[ENTRY_CHILD] = &child_entry_schema,   [ENTRY_PLAN] = &plan_entry_schema,
		[ENTRY_FIRING] = &firing_entry_schema,
	};
	uint8_t prefix[VARINT_MAX];

	buffer_put_varint(out, type);
	size_t start = out->size;

	schema_put(out, schemas[type], object);
	size_t size = out->size - start;
	size_t prefix_size = (size_t)(varint_put(prefix, size) - prefix);

	if (!buffer_reserve(out, prefix_size))
		return;
	memmove(out->data + start + prefix_size, out->data + start, size);
	memcpy(out->data + start, prefix, prefix_size);
	out->size += prefix_size;
}

void skipped_put(struct buffer *list, const struct skipped_function *function)
{
	buffer_put_varint(list, function->address);
	put_text(list, function->name);
	put_text(list, function->reason);
}

bool skipped_take(struct cursor *list, struct skipped_function *function)
{
	if (!list->left)
		return false;
	function->address = cursor_varint(list);
	function->name = cursor_text(list);
	function->reason = cursor_text(list);
	return !list->failed;
}
