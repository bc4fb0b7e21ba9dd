// Prints how often a traced call has allocated.
#include <cstddef>
#include <cstdio>
#include <string>
#define NOI __attribute__((no_instrument_function))
extern "C" void *__libc_malloc(size_t), *__libc_realloc(void *, size_t);
static volatile int n;

extern "C" NOI void *malloc(size_t s)
{
	n = n + 1;
	return __libc_malloc(s);
}

extern "C" NOI void *realloc(void *p, size_t s)
{
	n = n + 1;
	return __libc_realloc(p, s);
}

__attribute__((noipa)) int area(double, char)
{
	return 1;
}

int main(int, char **v)
{
	std::string s(v[0]);
	int a = n;
	area(1, 'c');
	int b = n;
	printf("%d\n", b - a);
}
