// Functions with every kind of argument and result. The first argument names what to run.
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline, weak))
#else
#define APART __attribute__((noipa))
#endif
#define LOCAL static __attribute__((noinline))
#define KEEP(value) (sink += (long)(value))

enum color {
	RED = -1,
	GREEN,
	BLUE = 200
};

struct pair {
	double weight;
	int low, high;
};

struct big {
	long a, b, c;
};

struct object {
	unsigned kind : 4;
	int delta : 5;
	enum color color;
	void *ptr;
	char name[8];
	struct object *next;
	union {
		short numbers[3];
	};
};

static volatile long sink, zero;

APART long integers(signed char a, unsigned char b, short c, unsigned d, long e, uint64_t f, int g,
		    bool h)
{
	return KEEP(a + b + c + (long)d + e + (long)f + g + h), e;
}

APART float floats(float x, int n, double y, float tiny)
{
	return KEEP(x + (float)n + y + tiny), x * 2;
}

APART enum color paint(enum color known, enum color other)
{
	return KEEP(known + other), BLUE;
}

APART const char *text(const char *s)
{
	return KEEP(s), "done";
}

APART struct big after_structures(struct pair pair, struct big big, long double wide, int last)
{
	return KEEP(pair.weight + pair.low + pair.high + (double)big.c + wide + last), big;
}

APART int look_up(const struct object *key, char **words)
{
	return KEEP(key), KEEP(words), -7;
}

APART int changes_at_once(int n, int m)
{
	n++;
	m = 5;
	return KEEP(n), KEEP(m), 0;
}

// A compiler drops `unused` and `fixed`, and moves `wanted` to another register.
LOCAL long departs(long unused, long fixed, long wanted)
{
	(void)unused;
	return KEEP(wanted * fixed), wanted;
}

APART int ends_in_libc(const char *digits)
{
	return KEEP(digits), (int)getpgid(-2);
}

APART long callee(long n)
{
	return KEEP(n), n + 1;
}

APART long ends_in_callee(long n)
{
	return KEEP(n), callee(n * 10);
}

static void *call_texts(void *unused)
{
	char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(pages, 'x', 4096);
	mprotect(pages + 4096, 4096, PROT_NONE);
	errno = EDOM;
	text("plain");
	text("");
	text(NULL);
	text((const char *)16);
	text(pages + 4096);
	text(pages + 4093);
	text(pages);
	pages[4095] = '\0';
	text(pages + 4093);
	printf("%d\n", errno == EDOM);
	return unused;
}

static void call_kinds(void)
{
	struct object last = { .ptr = "second", .name = { "abcdefgh" } };
	struct object first = { 9, -3, RED, "first", "one", &last, { { 4, -5, 6 } } };
	char *words[] = { "KEYS", "user:*" };

	integers(-1, 255, -300, 4000000000, -5000000000, UINT64_MAX, -7, true);
	floats(1.5f, 3, -2.25, 0x1p-140f);
	paint(RED, (enum color)7);
	after_structures((struct pair){ 0.5, -1, 2 }, (struct big){ 3, 4, 5 }, 6.5L, 7);
	look_up(&first, words);
	look_up(NULL, words);
	changes_at_once(1, 2);
	KEEP(departs(zero + 2, 3, zero + 41));
	KEEP(departs(zero + 4, 3, zero + 43));
	ends_in_libc("12");
	ends_in_callee(4);
}

static void call_library(void)
{
	KEEP(open("/no/such/file", O_WRONLY));
	setenv("PLANET", "Mars", 1);
	KEEP(getenv("PLANET"));
	KEEP(strtod(getenv("PLANET") ? "2.5" : "", NULL));
	KEEP(getpgid(-2));
}

APART long twice(long n, int negated)
{
	return KEEP(negated), 2 * n;
}

APART double half(const char *name, long n)
{
	return KEEP(name), (double)n / 2;
}

static void step(long n)
{
	if (twice(n, (int)-n) != 2 * n || half("step", n) != (double)n / 2)
		abort();
}

static void on_timer(int number)
{
	step(1000000 + number);
}

static void *count(void *most)
{
	for (long n = 0; n < (long)most; n++)
		step(n);
	return NULL;
}

// Two threads count, under a timer whose handler does too.
static void call_many(long most)
{
	struct itimerval often = { { 0, 500 }, { 0, 500 } };
	pthread_t thread;

	signal(SIGALRM, on_timer);
	setitimer(ITIMER_REAL, &often, NULL);
	pthread_create(&thread, NULL, count, (void *)most);
	count((void *)most);
	pthread_join(thread, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

// Answers each letter that it reads.
static void serve(void)
{
	puts("ready");
	for (int letter; !fflush(stdout) && (letter = getchar()) != EOF;)
		printf("%ld\n", twice(letter, -letter));
}

int main(int argc, char **argv)
{
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (!strcmp(argv[1], "kinds"))
		call_kinds();
	if (!strcmp(argv[1], "texts"))
		call_texts(NULL);
	if (!strcmp(argv[1], "library"))
		call_library();
	if (!strcmp(argv[1], "many"))
		call_many(number);
	if (!strcmp(argv[1], "serve"))
		serve();
	if (!strcmp(argv[1], "fork") && fork())
		wait(NULL);
	if (!strcmp(argv[1], "fork") || !strcmp(argv[1], "kill") || !strcmp(argv[1], "step"))
		step(number), text(argv[1]), look_up(NULL, argv);
	if (!strcmp(argv[1], "kill"))
		raise(SIGKILL);
	return 0;
}
