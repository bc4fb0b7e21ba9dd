// Of three functions that are traced, one never runs. The rest makes the line table long enough to
// be compressed.
volatile int sink;

#define PAD(n)                                                    \
	__attribute__((no_instrument_function)) void pad##n(void) \
	{                                                         \
		sink += (n);                                      \
	}
#define PADS(n) PAD(n##0) PAD(n##1) PAD(n##2) PAD(n##3) PAD(n##4) PAD(n##5) PAD(n##6) PAD(n##7)

PADS(1)
PADS(2)

__attribute__((noinline)) void used(void)
{
	sink++;
}

__attribute__((noinline)) void never(void)
{
	sink--;
}

int main(void)
{
	used();
	if (sink > 5)
		never();
	return 0;
}
