// Ways out of a function, of which the argument picks one. It is C and C++ alike.
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __cplusplus
#include <stdexcept>
#include <vector>
#endif

#define APART __attribute__((noinline))

static volatile int seen;

static APART void release(const int *how)
{
	seen += *how; // RELEASE
}

static APART __attribute__((noreturn)) void die(int how)
{
	exit(how - 2); // DIE
}

static APART int leave(int how)
{
	__attribute__((cleanup(release))) int held = how;

	assert(how >= 0);
	if (how == 1)
		exit(0); // EXIT
	if (how == 2)
		die(how); // CALL_DIE
	if (how > 100)
		abort(); // ABORT
	if (how == 99)
		__builtin_trap(); // TRAP
	return held + seen;       // STAY
}

#ifdef __cplusplus
static APART int fail(int how)
{
	if (how == 3)
		throw std::domain_error("three"); // THROW
	if (how == 4)
		throw how; // THROW_INT
	return how;        // RETURN
}

static APART int pass_on(int how)
{
	std::vector<int> numbers(5);

	try {
		seen = fail(how);       // TRY
		seen = numbers.at(how); // AT
		seen = 1;               // TRIED
	} catch (int) {
		seen = 2; // CATCH_INT
		throw;    // RETHROW
	}
	return seen; // PASSED
}

static APART void attempt(int how)
{
	try {
		pass_on(how); // ATTEMPT
		puts("well"); // WELL
	} catch (const std::exception &error) {
		puts(error.what()); // CATCH
	} catch (...) {
		puts("other"); // CATCH_ALL
	}
}
#endif

int main(int argc, char **argv)
{
	int how = atoi(argv[argc - 1]);

	leave(how);
#ifdef __cplusplus
	attempt(how);
#endif
	return 0;
}
