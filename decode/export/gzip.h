// Compression in the gzip format, at zlib's fastest level.
#pragma once

#define ZLIB_CONST
#include <zlib.h>

#include "render/message.h"

#define GZIP_WINDOW (MAX_WBITS + 16) // the 16 asks for gzip's header, not zlib's
#define GZIP_MEMORY_LEVEL 8

// Readies @stream for deflate(). Ends the program if there is no memory.
static inline void gzip_init(z_stream *stream)
{
	if (deflateInit2(stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, GZIP_MEMORY_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		fail("there is not enough memory to compress the output");
}
