// Lines that run although the function that holds them is never called.
static volatile int seen;

// clang-format off
void inlined_line(int value) { seen = value > 1 ? seen : 2; }

void inlined(int value)
{
	seen = value;
}

int main(int argc, char **)
{
	void (*volatile never)() = [] { seen = 1; };

	inlined_line(argc);
	inlined(argc);
	return !never;
}
