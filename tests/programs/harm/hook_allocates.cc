// Prints how often a traced call has allocated.
#include <cstddef>
#include <cstdio>
#include <string>

#include "../functions/traced.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" void *__libc_malloc(size_t), *__libc_realloc(void *, size_t);
static volatile int n;

extern "C" UNTRACED void *malloc(size_t s)
{
	n = n + 1;
	return __libc_malloc(s);
}

extern "C" UNTRACED void *realloc(void *p, size_t s)
{
	n = n + 1;
	return __libc_realloc(p, s);
}

KEPT int area(double, char)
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
