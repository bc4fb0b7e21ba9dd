// Has its own, traced, versions of functions that the library uses, and calls none of them itself.
#include <librec.h>
#include <setjmp.h>
#include <stddef.h>
#include <sys/syscall.h>

#define KEPT __attribute__((noinline, used))
#define UNTRACED __attribute__((no_instrument_function))

UNTRACED static long kernel(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

#define SYSTEM_CALL(name, number)                                      \
	KEPT long name(long a, long b, long c, long d, long e, long f) \
	{                                                              \
		return kernel(number, a, b, c, d, e, f);               \
	}

// NOLINTBEGIN(clang-diagnostic-incompatible-library-redeclaration)
SYSTEM_CALL(mmap, SYS_mmap)
SYSTEM_CALL(mmap64, SYS_mmap)
SYSTEM_CALL(getpid, SYS_getpid)
SYSTEM_CALL(gettid, SYS_gettid)
SYSTEM_CALL(sigaltstack, SYS_sigaltstack)
SYSTEM_CALL(write, SYS_write)
// NOLINTEND(clang-diagnostic-incompatible-library-redeclaration)

KEPT void *memmove(void *to, const void *from, size_t size)
{
	for (size_t i = 0, at; i < size; i++) {
		at = to < from ? i : size - 1 - i;
		((volatile char *)to)[at] = ((const char *)from)[at];
	}
	return to;
}

KEPT void *memcpy(void *to, const void *from, size_t size)
{
	return memmove(to, from, size);
}

KEPT void *memset(void *to, int byte, size_t size)
{
	while (size--)
		((volatile char *)to)[size] = (char)byte;
	return to;
}

KEPT int memcmp(const void *a, const void *b, size_t size)
{
	const volatile unsigned char *left = a, *right = b;

	for (; size && *left == *right; size--)
		left++, right++;
	return size ? *left - *right : 0;
}

KEPT size_t strnlen(const char *string, size_t most)
{
	size_t size = 0;

	while (size < most && ((const volatile char *)string)[size])
		size++;
	return size;
}

KEPT size_t strlen(const char *string)
{
	return strnlen(string, (size_t)-1 / 2);
}

static jmp_buf place;

KEPT static void work(void)
{
	char header[REC_TRACEPARENT_SIZE];
	rec_span_t span = span_enter_remote(
		"remote", " 00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01");

	span_traceparent(span, header);
	span_attr(span, "text", header);
	span_exit(span_enter_named("named"));
	rec_task_end(rec_task_begin_named("task"));
	rec_thread_name("worker");
	span_exit(span);
	if (!_setjmp(place))
		_longjmp(place, 1);
}

int main(void)
{
	for (int i = 0; i < 3000; i++)
		work();
	return rec_snapshot() + rec_flush() == 0;
}
