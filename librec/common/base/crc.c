#include "common/base/crc.h"

#include <pthread.h>

// table[n][b] is the remainder of byte b followed by n zero bytes, so eight go in one step.
static uint32_t table[8][256];

static void table_fill(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 64; bit++) {
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320u : 0);
			table[bit / 8][byte] = crc;
		}
	}
}

uint32_t crc_of(struct text bytes)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const uint8_t *at = (const uint8_t *)bytes.data;
	size_t left = bytes.size;
	uint32_t crc = ~0u;

	pthread_once(&once, table_fill);
	for (; left >= 8; at += 8, left -= 8) {
		uint64_t word;

		memcpy(&word, at, sizeof(word));
		word ^= crc;
		crc = 0;
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++)
			crc ^= table[7 - i][word >> 8 * i & 255];
	}
	for (; left; at++, left--)
		crc = crc >> 8 ^ table[0][(crc ^ *at) & 255];
	return ~crc;
}
