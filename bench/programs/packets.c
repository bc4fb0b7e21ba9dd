// Counts the packets of the Perfetto trace on standard input.
#include <stdio.h>

#define PACKET_TAG 0x0a

int main(void)
{
	unsigned long packets = 0;

	for (int byte; (byte = getchar_unlocked()) != EOF; packets++) {
		unsigned long size = 0;

		if (byte != PACKET_TAG)
			return 1;
		for (int shift = 0; shift == 0 || byte & 128; shift += 7) {
			if (shift > 56 || (byte = getchar_unlocked()) == EOF)
				return 1;
			size |= (unsigned long)(byte & 127) << shift;
		}
		while (size--)
			if (getchar_unlocked() == EOF)
				return 1;
	}
	printf("%lu\n", packets);
	return 0;
}
