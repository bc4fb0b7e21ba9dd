// Each function whose name starts with `by_` is left in the way that it says.
#include <csetjmp>
#include <exception>
#include <pthread.h>
#include <stdexcept>
#include <unwind.h>

#define APART extern "C" __attribute__((noinline))

namespace shop
{
template <typename Item> struct sold_out {
};
} // namespace shop

namespace
{
struct local {
};
} // namespace

static volatile int sink = 1;
static std::jmp_buf buffer;

struct cleaner {
	~cleaner()
	{
		sink = sink + 1;
	}
};

APART void by_standard()
{
	if (sink)
		throw std::out_of_range("no");
}

APART void by_cleanup()
{
	cleaner cleans;

	by_standard();
}

APART void by_template()
{
	if (sink)
		throw shop::sold_out<int>();
}

APART void by_local()
{
	if (sink)
		throw local();
}

APART void by_int()
{
	if (sink)
		throw 1;
}

APART void by_another()
{
	try {
		by_int();
	} catch (int) {
		throw "text";
	}
}

APART void by_pointer()
{
	std::rethrow_exception(std::make_exception_ptr(std::logic_error("kept")));
}

APART void by_foreign()
{
	static _Unwind_Exception foreign;

	foreign.exception_class = 1;
	_Unwind_RaiseException(&foreign);
	sink = 1;
}

APART void by_longjmp()
{
	if (sink)
		std::longjmp(buffer, 1);
}

APART void by_thread_exit()
{
	if (sink)
		pthread_exit(nullptr);
}

static void *run_thread(void *unused)
{
	cleaner cleans;

	by_thread_exit();
	return unused;
}

int main(int count, char **)
{
	static void (*const volatile ways[])() = { by_cleanup, by_template, by_local,
						   by_another, by_pointer,  by_foreign };
	pthread_t thread;

	for (auto way : ways) {
		try {
			way();
		} catch (...) {
		}
	}
	if (!setjmp(buffer))
		by_longjmp();
	if (count == 1 && !pthread_create(&thread, nullptr, run_thread, nullptr))
		pthread_join(thread, nullptr);
}
