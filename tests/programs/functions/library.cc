// Overloads, templates, and parts of the C++ library whose symbols are hard to read.
#include <memory>
#include <thread>

int area(int side)
{
	return side * side;
}

int area(int width, int height)
{
	return width * height;
}

template <typename T> T twice(T value)
{
	return value + value;
}

enum class Side {
	left,
	right
};
struct EVT {
};

int main()
{
	std::make_shared<EVT>();
	std::integral_constant<Side, Side::right>()();
	std::integral_constant<int (*)(int), area>()();

	auto sum = std::make_unique<long>(area(1) + area(2, 3));

	std::thread([&] { *sum += twice(1); }).join();
	std::thread([&] { *sum += twice(2L); }).join();
	return *sum != 13;
}
