#include "export/collect/otlp_common.h"

// Field numbers, by message.
enum {
	PAIR_KEY = 1,
	PAIR_VALUE = 2,
	ANY_STRING = 1,
	ANY_BOOL = 2,
	ANY_INT = 3,
	ANY_DOUBLE = 4,
	RESPONSE_PARTIAL = 1,
	PARTIAL_REJECTED = 1,
	PARTIAL_MESSAGE = 2,
	STATUS_MESSAGE = 2, // of google.rpc.Status
};

void otlp_put_attribute(struct proto *proto, unsigned field, const char *key, struct value value)
{
	size_t pair = proto_open(proto, field);

	proto_string(proto, PAIR_KEY, text_of(key));

	size_t any = proto_open(proto, PAIR_VALUE);

	if (value.type == VALUE_STRING)
		proto_string(proto, ANY_STRING, value.text);
	else if (value.type == VALUE_DOUBLE)
		proto_double(proto, ANY_DOUBLE, value.real);
	else if (value.type == VALUE_BOOL)
		proto_uint(proto, ANY_BOOL, value.uint != 0);
	else
		proto_uint(proto, ANY_INT, value.uint);
	proto_close(proto, any);
	proto_close(proto, pair);
}

void otlp_put_attributes(struct proto *proto, unsigned field, const GArray *list)
{
	EACH_ELEMENT (const struct field, attribute, list)
		otlp_put_attribute(proto, field, attribute->key, attribute->value);
}

// The bytes of the last such field in @message, or an empty text. Sets *@bad if it is no message.
static struct text find_field(struct text message, unsigned field, enum wire_type type, bool *bad)
{
	struct cursor cur = cursor_of(message);
	struct text found = { "", 0 };

	while (cur.left && !*bad) {
		uint64_t key = cursor_varint(&cur);
		struct text bytes = { (const char *)cur.at, cur.left };

		if (key % 8 == WIRE_VARINT)
			cursor_varint(&cur);
		else if (key % 8 == WIRE_BYTES)
			bytes = cursor_text(&cur);
		else if (key % 8 == WIRE_FIXED32 || key % 8 == WIRE_FIXED64)
			cursor_take(&cur, key % 8 == WIRE_FIXED32 ? 4 : 8);
		else
			*bad = true;
		*bad |= cur.failed || key < 8;
		if (key == (field << 3 | type) && !*bad)
			found = bytes;
	}
	return found;
}

bool otlp_read_reply(const struct http_reply *reply, uint64_t *rejected, GString *message)
{
	bool bad = reply->body.size && !reply->is_protobuf;
	struct text text;

	if (reply->outcome == HTTP_ACCEPTED) {
		struct text partial = find_field(reply->body, RESPONSE_PARTIAL, WIRE_BYTES, &bad);
		struct cursor count =
			cursor_of(find_field(partial, PARTIAL_REJECTED, WIRE_VARINT, &bad));

		*rejected = cursor_varint(&count);
		text = find_field(partial, PARTIAL_MESSAGE, WIRE_BYTES, &bad);
	} else {
		text = find_field(reply->body, STATUS_MESSAGE, WIRE_BYTES, &bad);
	}
	if (!bad)
		g_string_append_len(message, text.data, (gssize)text.size);
	return !bad;
}
