// For libc++abi: throws an exception, and then another that only refers to it.
extern "C" void *__cxa_current_primary_exception() noexcept; // NOLINT(bugprone-reserved-identifier)
extern "C" void __cxa_rethrow_primary_exception(void *);     // NOLINT(bugprone-reserved-identifier)

struct failure {
};

static void *volatile kept;

__attribute__((noinline)) static void fail()
{
	if (kept)
		__cxa_rethrow_primary_exception(kept);
	throw failure();
}

int main()
{
	for (int i = 0; i < 2; i++) {
		try {
			fail();
		} catch (failure &) {
			kept = __cxa_current_primary_exception();
		}
	}
}
