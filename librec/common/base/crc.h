#pragma once

#include "common/base/bytes.h"

// The CRC-32 of zlib and gzip. The library may not link zlib, and zstd exports no checksum.
uint32_t crc_of(struct text bytes);
