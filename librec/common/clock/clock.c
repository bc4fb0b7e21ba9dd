#include "common/clock/clock.h"

#include <gnu/libc-version.h>

#include "common/base/file.h"
#include "common/elf/loader.h"

#define ANCHOR_TRIES 4

#if defined(__x86_64__)
#include <cpuid.h>
#include <sys/prctl.h>

#define CLOCKSOURCE "/sys/devices/system/clocksource/clocksource0/"

// Return: 1 if the file has @word, 0 if not, -1 if it cannot be read.
static int file_has_word(const char *path, const char *word)
{
	AUTO_BUFFER struct buffer text = { 0 };
	char *rest;

	if (file_slurp(path, &text) || !buffer_reserve(&text, 1))
		return -1;
	for (char *at = strtok_r((char *)text.data, " \n", &rest); at;
	     at = strtok_r(NULL, " \n", &rest))
		if (!strcmp(at, word))
			return 1;
	return 0;
}

// A guest often prefers its hypervisor's clock, but strikes a TSC that misbehaves off the list.
static bool kernel_trusts_counter(void)
{
	static const char *const paravirtual[] = { "kvm-clock", "hyperv_clocksource_tsc_page",
						   "xen" };

	if (file_has_word(CLOCKSOURCE "current_clocksource", "tsc"))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(paravirtual); i++)
		if (file_has_word(CLOCKSOURCE "current_clocksource", paravirtual[i]))
			return file_has_word(CLOCKSOURCE "available_clocksource", "tsc");
	return false;
}

bool counter_is_readable(void)
{
	int mode = PR_TSC_ENABLE;

	return prctl(PR_GET_TSC, &mode) || mode == PR_TSC_ENABLE;
}

static const char *counter_fault(void)
{
	unsigned a, b, c, d;

	if (!__get_cpuid(0x80000007, &a, &b, &c, &d) || !(d & 1u << 8))
		return "the processor does not promise an invariant TSC";
	if (!counter_is_readable())
		return "this process may not read the TSC";
	return kernel_trusts_counter() ? "" : "the kernel does not use the TSC as its clock source";
}
#else
bool counter_is_readable(void)
{
	return true;
}

// Both architectures promise one rate and one value on all processors.
static const char *counter_fault(void)
{
	return "";
}
#endif

enum clock_kind clock_choose(enum clock_choice choice, const char **reason)
{
	*reason = choice == CLOCK_CHOICE_AUTO ? counter_fault() : "";
	if (choice == CLOCK_CHOICE_LOGICAL)
		return CLOCK_KIND_LOGICAL;
	return choice == CLOCK_CHOICE_MONOTONIC || **reason ? CLOCK_KIND_MONOTONIC : COUNTER;
}

// The hidden reference finds libc's own function in a static program, and nothing in any other.
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern int __clock_gettime(clockid_t clock, struct timespec *time)
	__attribute__((weak, visibility("hidden")));

bool clock_is_replaced(void)
{
	struct image of_clock, of_libc;

	if (__clock_gettime)
		return __clock_gettime != clock_gettime;
	return !loader_find((uintptr_t)clock_gettime, &of_clock) ||
	       !loader_find((uintptr_t)gnu_get_libc_version(), &of_libc) ||
	       of_clock.segments != of_libc.segments;
}

// Reads the counter on both sides of the clock, and keeps the tightest try.
struct anchor clock_anchor(enum clock_kind kind)
{
	struct anchor anchor = { 0 };
	uint64_t tightest = UINT64_MAX;

	for (int i = 0; i < ANCHOR_TRIES; i++) {
		uint64_t before = clock_ticks(kind), ns = clock_now_ns();
		uint64_t real = clock_read_ns(CLOCK_REALTIME), width = clock_ticks(kind) - before;

		if (width <= tightest) {
			tightest = width;
			anchor = (struct anchor){ before + width / 3, ns, real - ns };
		}
	}
	if (kind <= CLOCK_KIND_MONOTONIC)
		anchor.ticks = anchor.ns;
	return anchor;
}
