// Functions whose names are long, or much alike.
#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#define KEPT __attribute__((noinline))

static volatile int sink;

namespace app
{
inline namespace v2
{
template <class T> struct Queue {
	KEPT void push(const T &)
	{
		sink = 1;
	}
};
} // namespace v2

template <int N> struct a_rather_long_name_for_a_policy {
};
template <class... T> struct Pipeline {
	KEPT void run()
	{
		sink = 2;
	}
};

template <int N> using Policy = a_rather_long_name_for_a_policy<N>;
template <int A, int B, int C> using Stages = Pipeline<Policy<A>, Policy<B>, Policy<C>>;

struct Money {
	KEPT bool operator<(const Money &) const
	{
		return sink;
	}
	template <class T> KEPT void operator<<(T)
	{
		sink = sizeof(T);
	}
	KEPT void operator>>(int)
	{
		sink = 3;
	}
	KEPT void operator()()
	{
		sink = 4;
	}
	KEPT void operator()() const
	{
		sink = 5;
	}
	KEPT operator std::string() const
	{
		sink = 6;
		return {};
	}
};
} // namespace app

#define FUNCTION(scope, name)    \
	namespace scope          \
	{                        \
	KEPT void name()         \
	{                        \
		sink = __LINE__; \
	}                        \
	}

FUNCTION(api::v1, get)
FUNCTION(api::v2, get)
FUNCTION(leveldb::DBImpl, Write)
FUNCTION(leveldb::MyDBImpl, Write)
FUNCTION(leveldb, open_all)
FUNCTION(, hidden)
FUNCTION(日本語の長い名前空間::もう一つの長い名前空間, 書く)

KEPT void open_all()
{
	sink = 7;
}

int main()
{
	app::Money money;

	app::Queue<int>().push(1);
	app::Queue<std::map<std::string, std::vector<std::string>>>().push({});
	app::Queue<std::unordered_map<int, std::unique_ptr<std::wstring>>>().push({});
	app::Queue<std::map<int, int, std::greater<int>>>().push({});
	app::Stages<1, 1, 1>().run();
	app::Stages<1, 2, 1>().run();
	app::Stages<1, 2, 2>().run();
	app::Stages<2, 2, 1>().run();
	sink = money < app::Money();
	money << 1;
	money << 'c';
	money >> 1;
	money();
	static_cast<const app::Money &>(money)();
	std::string text = money;
	[](int n) KEPT { sink = n; }(1);
	api::v1::get();
	api::v2::get();
	leveldb::DBImpl::Write();
	leveldb::MyDBImpl::Write();
	leveldb::open_all();
	open_all();
	hidden();
	日本語の長い名前空間::もう一つの長い名前空間::書く();
}
