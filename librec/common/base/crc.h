#pragma once

#include <zlib.h>

#include "common/base/bytes.h"

static inline uint32_t crc_of(struct text bytes)
{
	return (uint32_t)crc32_z(0, (const uint8_t *)bytes.data, bytes.size);
}
