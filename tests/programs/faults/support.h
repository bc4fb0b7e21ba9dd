// What the fault programs share. Each runs the scenario that its first argument names.
#pragma once

#include <errno.h>
#include <fcntl.h>
#include <librec.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HELPER static inline __attribute__((no_instrument_function))

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			dprintf(2, "%s:%d: %s failed, errno %d\n", __FILE__, __LINE__, #condition, \
				errno);                                                            \
			_exit(99);                                                                 \
		}                                                                                  \
	} while (0)

#define SPANS(name, count)                                            \
	for (long spans_left = (count); spans_left > 0; spans_left--) \
	span_exit(span_enter(name))

struct scenario {
	const char *name;
	void (*run)(char **arguments);
};

#define SCENARIO(function)          \
	{                           \
#function, function \
	}
#define SCENARIOS(...)                                                          \
	__attribute__((no_instrument_function)) int main(int argc, char **argv) \
	{                                                                       \
		static const struct scenario all[] = { __VA_ARGS__ };           \
                                                                                \
		for (size_t i = 0; argc > 1 && i < COUNT(all); i++)             \
			if (!strcmp(argv[1], all[i].name))                      \
				return all[i].run(argv + 2), 0;                 \
		return 98;                                                      \
	}

HELPER uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

// Says "ready", and waits for the test to send a byte. Return: false at the end of the input.
HELPER bool meet_test(void)
{
	char byte;

	CHECK(write(1, "ready\n", 6) == 6);
	return read(0, &byte, 1) == 1;
}

// Numbers that differ from run to run go to the file "counters", where they outlive the process.
HELPER _Atomic uint64_t *map_counters(void)
{
	int fd = open("counters", O_RDWR | O_CREAT | O_TRUNC, 0600);

	CHECK(fd >= 0 && !ftruncate(fd, 4096));

	void *counters = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	CHECK(counters != MAP_FAILED && !close(fd));
	return counters;
}

HELPER pthread_t start_thread(void *(*run)(void *), void *argument)
{
	pthread_t thread;

	CHECK(!pthread_create(&thread, NULL, run, argument));
	return thread;
}

HELPER void run_threads(size_t count, void *(*run)(void *))
{
	pthread_t threads[1024];

	for (size_t i = 0; i < count; i++)
		threads[i] = start_thread(run, (void *)i);
	for (size_t i = 0; i < count; i++)
		CHECK(!pthread_join(threads[i], NULL));
}

HELPER void reap(pid_t child)
{
	int status;

	CHECK(child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child && !status);
}

HELPER void handle(int number, void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART | SA_ONSTACK };

	CHECK(!sigaction(number, &action, NULL));
}

HELPER void mask(int how, int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	CHECK(!pthread_sigmask(how, &set, NULL));
}

// Gives this thread an alternate stack of @size bytes, with nothing usable below it.
HELPER void use_signal_stack(size_t size)
{
	char *pages = mmap(NULL, size + 65536, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(pages != MAP_FAILED && !mprotect(pages + 65536, size, PROT_READ | PROT_WRITE));
	CHECK(!sigaltstack(&(stack_t){ .ss_sp = pages + 65536, .ss_size = size }, NULL));
}

// SIGALRM every @microseconds; 0 stops it.
HELPER void set_timer(long microseconds)
{
	struct itimerval timer = { { 0, microseconds }, { 0, microseconds } };

	CHECK(!setitimer(ITIMER_REAL, &timer, NULL));
}

// A field of a file like /proc/self/status, or -1.
HELPER long long proc_field(const char *path, const char *key, int base)
{
	char text[8192] = "";
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		return -1;
	(void)!read(fd, text, sizeof(text) - 1);
	close(fd);

	const char *at = strstr(text, key);

	return at ? (long long)strtoull(at + strlen(key), NULL, base) : -1;
}
