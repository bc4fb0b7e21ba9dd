// Functions whose symbols name their constraints, since Clang 18 and GCC 14.
#if __cplusplus > 202002L // the linters take an older language
#include <concepts>

// clang-format off
namespace ns {
template <std::integral T> T twice(T x) { return x * 2; }
template <class T> requires std::floating_point<T> T half(T x) { return x / 2; }
template <class T> T third(T x) requires(sizeof(T) > 1) { return x / 3; }
template <auto N> int number() { return N; }
template <std::integral T> struct Box { int get() { return 1; } };
struct Self { int of(this Self &) { return 1; } };
}

int main(int count, char **)
{
	ns::Self self;

	return !(ns::twice(count) + ns::half(1.0) + ns::third(count) + ns::number<3>() +
		 ns::Box<int>().get() + self.of());
}
#endif
