// Ordinary control flow that is awkward for hooks.
#include <alloca.h>
#include <librec.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "traced.h"

LEAF(leaf)
LEAF(after)

KEPT static void last(void)
{
	leaf();
	WORK();
}

KEPT static void middle(void)
{
	WORK();
	last();
}

static void (*volatile pointer)(void) = middle;

KEPT static void indirect(void)
{
	pointer();
}

KEPT static int to_libc(const char *text)
{
	return puts(text);
}

KEPT static void tails(void)
{
	for (int i = 0; i < 3; i++) {
		middle();
		indirect();
		to_libc("tail");
		after();
	}
	WORK();
}

KEPT static int ping(int count);

KEPT static int pong(int count)
{
	return count ? ping(count - 1) : 0;
}

KEPT static int ping(int count)
{
	return count ? pong(count - 1) : 0;
}

KEPT static void endless_tails(void)
{
	ping(3000000);
	after();
	WORK();
}

KEPT static void grow(int depth)
{
	char *room = alloca(100 * (size_t)depth + 1);

	__asm__ volatile("" : : "r"(room) : "memory");
	if (depth)
		grow(depth - 1);
	leaf();
	WORK();
}

KEPT static void growing_frames(void)
{
	grow(2);
	after();
	WORK();
}

KEPT static void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	else
		nanosleep(&(struct timespec){ .tv_nsec = 50000000 }, NULL);
	WORK();
}

KEPT static void recursion(void)
{
	descend(10);
	ping(5);
	WORK();
}

KEPT static void inner(void)
{
	SPAN_SCOPE("scope");
	leaf();
}

KEPT static void spans(void)
{
	rec_span_t span = span_enter("outer");

	inner();
	span_exit(span);
	after();
	WORK();
}

KEPT static rec_span_t begin(void)
{
	return span_enter("wrapped");
}

KEPT static void end(rec_span_t span)
{
	span_exit(span);
	WORK();
}

KEPT static void wrapped_spans(void)
{
	rec_span_t span = begin();

	leaf();
	end(span);
	after();
	WORK();
}

__attribute__((cold)) KEPT static void rarely(void)
{
	WORK();
}

// At -O2 GCC moves the branch, with an exit of its own, to split.cold.
KEPT int split(int value)
{
	if (value == 7) {
		rarely();
		printf("%d\n", value);
		rarely();
		return value * 3;
	}
	leaf();
	return value + 1;
}

// At -O2 GCC replaces this by cloned.constprop.0 or the like.
__attribute__((noinline)) static int cloned(int unused, int value)
{
	leaf();
	return value * unused;
}

KEPT static void parts(void)
{
	for (int i = 5; i < 9; i++)
		printf("%d\n", split(i) + cloned(3, i));
	after();
	WORK();
}

int main(int argc, char **argv)
{
	SCENE(tails)
	SCENE(endless_tails)
	SCENE(growing_frames)
	SCENE(recursion)
	SCENE(spans)
	SCENE(wrapped_spans)
	SCENE(parts)
	return 2;
}
