// A coroutine that runs to its end. Clang splits it into several functions.
#ifdef __cpp_impl_coroutine
#include <coroutine>
struct Task {
	struct promise_type {
		Task get_return_object()
		{
			return { std::coroutine_handle<promise_type>::from_promise(*this) };
		}
		std::suspend_always initial_suspend()
		{
			return {};
		}
		std::suspend_always final_suspend() noexcept
		{
			return {};
		}
		void return_void()
		{
		}
		void unhandled_exception()
		{
		}
	};
	std::coroutine_handle<promise_type> h;
};
Task job()
{
	co_return;
}
int main()
{
	Task t = job();
	t.h.resume();
	t.h.destroy();
}
#endif
