// Every way of leaving code that a traced function has jumped to. Prints what each one did.
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <csetjmp>
#include <cstdio>

#include "../functions/traced.h"

using function = void (*)();

static std::jmp_buf place;

struct noisy {
	UNTRACED ~noisy()
	{
		std::puts("destroyed");
	}
};

LEAF(after)

UNTRACED KEPT static void foreign(function callback)
{
	callback();
	WORK();
}
UNTRACED KEPT static void foreign_tail(function callback)
{
	callback();
}
UNTRACED KEPT static long foreign_sum(long a, long b, long c, long d, long e, long f, long g,
				      long h)
{
	return a + b + c + d + e + f + g + h;
}

KEPT static void jumps(function callback)
{
	foreign(callback);
}
KEPT static void jumps_twice(function callback)
{
	foreign_tail(callback);
}
KEPT static void jumps_by_pointer(void (*to)(function), function callback)
{
	to(callback);
}
KEPT static long jumps_with_stack(long a, long b, long c, long d, long e, long f, long g, long h)
{
	return foreign_sum(b, a, c, d, e, f, h + 1, g);
}

KEPT static void throws()
{
	throw 1;
}
KEPT static void leaps()
{
	std::longjmp(place, 1);
}
KEPT static void quits()
{
	pthread_exit(nullptr);
}

KEPT static void forks()
{
	std::fflush(stdout);
	if (fork())
		wait(nullptr);
	WORK();
}

UNTRACED static _Unwind_Reason_Code find_main(_Unwind_Context *context, void *found)
{
	Dl_info info;

	if (dladdr(reinterpret_cast<void *>(_Unwind_GetIP(context)), &info) && info.dli_sname &&
	    !strcmp(info.dli_sname, "main"))
		*static_cast<bool *>(found) = true;
	return _URC_NO_REASON;
}

KEPT static void looks_back()
{
	bool found = false;

	_Unwind_Backtrace(find_main, &found);
	std::puts(found ? "main is on the stack" : "the stack is cut short");
	WORK();
}

KEPT static void with_destructor(function callback)
{
	noisy local;
	jumps(callback);
	WORK();
}

KEPT static void calls()
{
	jumps(after);
	jumps_twice(after);
	jumps_by_pointer(foreign, after);
	std::printf("%ld\n", jumps_with_stack(1, 2, 3, 4, 5, 6, 7, 8));
	jumps(looks_back);
	after();
	WORK();
}

KEPT static void exceptions()
{
	try {
		jumps(throws);
	} catch (int) {
		after();
	}
	try {
		with_destructor(throws);
	} catch (int) {
		after();
	}
	WORK();
}

KEPT static void long_jump()
{
	if (!setjmp(place))
		jumps(leaps);
	after();
	WORK();
}

KEPT static void *thread_main(void *unused)
{
	with_destructor(quits);
	return unused;
}

KEPT static void thread_exit()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, thread_main, nullptr);
	pthread_join(thread, nullptr);
	WORK();
}

KEPT static void child()
{
	jumps(forks);
	after();
	WORK();
}

int main(int argc, char **argv)
{
	SCENE(calls)
	SCENE(exceptions)
	SCENE(long_jump)
	SCENE(thread_exit)
	SCENE(child)
	return 2;
}
