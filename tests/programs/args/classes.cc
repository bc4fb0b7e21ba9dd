// C++ passes and returns some classes by a hidden address, which moves the other arguments.
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#ifdef __clang__
#define APART __attribute__((noinline, weak))
#else
#define APART __attribute__((noipa))
#endif

static volatile long sink;

namespace shop
{
enum class Size : unsigned char {
	small,
	large = 255
};

struct Base {
	int id = 11;
};

struct Cart : Base {
	APART Cart(long limit) : limit(limit)
	{
		sink = limit;
	}

	APART std::string describe(Size size, int count) const
	{
		sink = id + count + static_cast<int>(size);
		return "cart";
	}

	long limit;
};

APART int pay(std::unique_ptr<int> coin, std::string_view note, const Cart &cart, int cents)
{
	sink = *coin + note[0] + static_cast<long>(note.size()) + cart.id;
	if (cents < 0)
		throw std::range_error("debt");
	return cents;
}
} // namespace shop

int main() // NOLINT(bugprone-exception-escape)
{
	shop::Cart cart(500);

	cart.describe(shop::Size::large, 3);
	try {
		shop::pay(std::make_unique<int>(1), "a", cart, -1);
	} catch (const std::range_error &) {
		shop::pay(std::make_unique<int>(1), "a", cart, 99);
	}
}
