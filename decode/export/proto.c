#include "export/proto.h"

void proto_deinit(struct proto *proto)
{
	g_free(proto->data);
	*proto = (struct proto){ 0 };
}

void proto_grow(struct proto *proto, size_t more)
{
	proto->capacity = 2 * (proto->size + more);
	proto->data = g_realloc(proto->data, proto->capacity);
}

static void put_fixed(struct proto *proto, unsigned field, const void *value, size_t size)
{
	uint8_t *at = proto_key_put(proto_room(proto, VARINT_MAX + size), field,
				    size == sizeof(uint32_t) ? WIRE_FIXED32 : WIRE_FIXED64);

	proto_commit(proto, mempcpy(at, value, size));
}

void proto_fixed32(struct proto *proto, unsigned field, uint32_t value)
{
	put_fixed(proto, field, &value, sizeof(value));
}

void proto_fixed64(struct proto *proto, unsigned field, uint64_t value)
{
	put_fixed(proto, field, &value, sizeof(value));
}

void proto_double(struct proto *proto, unsigned field, double value)
{
	put_fixed(proto, field, &value, sizeof(value));
}

void proto_bytes(struct proto *proto, unsigned field, struct text bytes)
{
	uint8_t *at = proto_room(proto, 2 * VARINT_MAX + bytes.size);

	at = varint_put(proto_key_put(at, field, WIRE_BYTES), bytes.size);
	proto_commit(proto, bytes.size ? mempcpy(at, bytes.data, bytes.size) : at);
}

void proto_string(struct proto *proto, unsigned field, struct text text)
{
	g_autofree char *valid = NULL;

	if (text.size && !g_utf8_validate_len(text.data, text.size, NULL)) {
		valid = g_utf8_make_valid(text.data, (gssize)text.size);
		text = text_of(valid);
	}
	proto_bytes(proto, field, text);
}

// proto_open() left one byte for the size, so the contents move up to make room for more.
void proto_close_long(struct proto *proto, size_t start)
{
	uint8_t prefix[VARINT_MAX];
	size_t size = proto->size - start, more = (size_t)(varint_put(prefix, size) - prefix) - 1;

	proto_commit(proto, proto_room(proto, more) + more);
	memmove(proto->data + start + more, proto->data + start, size);
	memcpy(proto->data + start - 1, prefix, more + 1);
}
