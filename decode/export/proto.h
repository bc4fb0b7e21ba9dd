// Writes Protocol Buffers, a field at a time, in one pass.
//
// protobuf-c and nanopb want each message as a structure first, and go over it twice: once for the
// sizes and once for the bytes. An export writes hundreds of millions of messages of some ten
// bytes, where that would cost more than reading the trace. The wire format is four rules.
#pragma once

#include <glib.h>

#include "common/base/bytes.h"

enum wire_type {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
	WIRE_FIXED32 = 5,
};

// The fields of a message so far. All zeroes is an empty one; set `size` to 0 to start again.
struct proto {
	uint8_t *data;
	size_t size, capacity;
};

void proto_deinit(struct proto *proto);
void proto_grow(struct proto *proto, size_t more);

static inline struct text proto_text(const struct proto *proto)
{
	return (struct text){ (const char *)proto->data, proto->size };
}

// Where up to @size bytes can be put. Pass their end to proto_commit().
static inline uint8_t *proto_room(struct proto *proto, size_t size)
{
	if (unlikely(size > proto->capacity - proto->size))
		proto_grow(proto, size);
	return proto->data + proto->size;
}

static inline void proto_commit(struct proto *proto, const uint8_t *end)
{
	proto->size = (size_t)(end - proto->data);
}

static inline uint8_t *proto_key_put(uint8_t *to, unsigned field, enum wire_type type)
{
	return varint_put(to, field << 3 | type);
}

// An element of a packed field, between proto_open() and proto_close().
static inline void proto_packed(struct proto *proto, uint64_t value)
{
	proto_commit(proto, varint_put(proto_room(proto, VARINT_MAX), value));
}

// Also for a bool, an enum, and an int32 or int64 in two's complement.
static inline void proto_uint(struct proto *proto, unsigned field, uint64_t value)
{
	uint8_t *at = proto_key_put(proto_room(proto, 2 * VARINT_MAX), field, WIRE_VARINT);

	proto_commit(proto, varint_put(at, value));
}

void proto_fixed32(struct proto *proto, unsigned field, uint32_t value);
void proto_fixed64(struct proto *proto, unsigned field, uint64_t value);
void proto_double(struct proto *proto, unsigned field, double value);

// Also for a message that is already encoded.
void proto_bytes(struct proto *proto, unsigned field, struct text bytes);

// Each byte that is not UTF-8 becomes U+FFFD: a strict reader would refuse the whole message.
void proto_string(struct proto *proto, unsigned field, struct text text);

// Begins a nested message or a packed field. Pass the result to proto_close(), innermost first.
static inline size_t proto_open(struct proto *proto, unsigned field)
{
	proto_commit(proto, proto_key_put(proto_room(proto, VARINT_MAX), field, WIRE_BYTES) + 1);
	return proto->size;
}

void proto_close_long(struct proto *proto, size_t start);

static inline void proto_close(struct proto *proto, size_t start)
{
	if (likely(proto->size - start < 128))
		proto->data[start - 1] = (uint8_t)(proto->size - start);
	else
		proto_close_long(proto, start);
}
