// What compilers make of switches, computed gotos, tail calls, cold parts and exceptions.
#include <cstdio>

#define KEPT extern "C" __attribute__((noinline))

static volatile int seen, rounds = 8;

KEPT int leaf(int number)
{
	return seen += number;
}

static int (*volatile pointer)(int) = leaf;

KEPT int choose(int number)
{
	switch (number) {
	case 0:
		seen ^= 3;
		[[fallthrough]];
	case 1:
		return seen + 7;
	case 2:
		return leaf(2);
	case 3:
		return pointer(3);
	case 4:
		return seen * 5;
	case 5:
		return seen >> 1;
	default:
		return -seen;
	}
}

KEPT int interpret(const char *code)
{
	static const void *const steps[] = { &&stop, &&add, &&call };
	int sum = pointer(0); // with no frame, a `goto` could be a tail call

	goto *steps[*code++ - '0'];
add:
	sum += seen;
	goto *steps[*code++ - '0'];
call:
	sum += leaf(sum & 7);
	goto *steps[*code++ - '0'];
stop:
	return sum;
}

struct guard {
	~guard()
	{
		seen ^= leaf(1);
	}
};

KEPT int thrower(int number)
{
	guard held;

	if (number & 1)
		throw number;
	return seen;
}

KEPT int catcher(int number)
{
	try {
		return thrower(number) + 1;
	} catch (int caught) {
		return leaf(caught) + 1;
	}
}

KEPT void ends_in_call(int number)
{
	std::printf("%d %d\n", number, seen);
}

int main()
{
	const char *volatile code = "12120";

	for (int i = 0; i < rounds; i++) {
		ends_in_call(choose(i));
		ends_in_call(interpret(code));
		ends_in_call(catcher(i));
	}
	return 0;
}
