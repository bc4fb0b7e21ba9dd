// Names that differ only by what a glob or a list would take for its own signs.
#include <string>

static volatile int sink;

namespace db
{
struct Table {
	void write(int)
	{
		sink = 1;
	}
	void write(const std::string &, int)
	{
		sink = 2;
	}
	void operator*()
	{
		sink = 3;
	}
	void operator*=(int)
	{
		sink = 4;
	}
	void operator<(int)
	{
		sink = 5;
	}
	void operator>(int)
	{
		sink = 6;
	}
};
} // namespace db

void f(char *)
{
	sink = 7;
}
void f(char **)
{
	sink = 8;
}
void f(char *, int)
{
	sink = 9;
}
void f(const char *)
{
	sink = 10;
}
void leaf()
{
	sink = 11;
}

int main()
{
	db::Table table;
	char *text = nullptr;

	table.write(1);
	table.write("key", 1);
	*table;
	table *= 1;
	table < 1;
	table > 1;
	f(text);
	f(&text);
	f(text, 1);
	f("");
	leaf();
}
