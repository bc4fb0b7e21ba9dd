// Builds, prints, parses, patches and packs documents with nlohmann's JSON library (Debian's
// nlohmann-json3-dev), as many times as the argument says, and prints a checksum.
#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>
#include <string>

using nlohmann::json;

static json invent(unsigned seed)
{
	json orders = json::array();

	for (int i = 0; i < 2000; i++) {
		seed = seed * 1103515245 + 12345;
		orders.push_back({ { "id", i },
				   { "customer", "customer " + std::to_string(seed % 977) },
				   { "price", seed % 100000 / 100.0 },
				   { "paid", seed % 3 == 0 },
				   { "items", { seed % 7, seed % 11, seed % 13 } } });
	}
	return { { "orders", orders } };
}

int main(int argc, char **argv)
{
	size_t sum = 0;

	for (int turn = 0; argc > 1 && turn < 3 * atoi(argv[1]); turn++) {
		json before = invent(turn), after = json::parse(invent(turn + 1).dump(2));

		sum += before.patch(json::diff(before, after)) == after;
		sum += json::from_cbor(json::to_cbor(after)).flatten().size();
	}
	printf("%zu\n", sum);
}
