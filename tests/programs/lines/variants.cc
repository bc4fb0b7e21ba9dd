// Constructors and destructors, of which a compiler makes several functions each.
static volatile int seen;

struct Base {
	virtual ~Base()
	{
		seen = 1;
	}
};

struct Side {
	virtual ~Side()
	{
		seen = 2;
	}
	virtual void touch() = 0;
};

struct OnStack : Base {
	OnStack()
	{
		seen = 3;
	}
	explicit OnStack(int value)
	{
		seen = value;
	}
	~OnStack() override
	{
		seen = 4;
	}
};

struct OnHeap : Base, Side {
	~OnHeap() override
	{
		seen = 5;
	}
	void touch() override
	{
		seen = 6;
	}
};

struct Shared : virtual Base {
	Shared()
	{
		seen = 7;
	}
	~Shared() override
	{
		seen = 8;
	}
};

struct Heir : Shared {
	~Heir() override
	{
		seen = 9;
	}
};

struct Unused : Base {
	~Unused() override
	{
		seen = 10;
	}
};

int main(int argc, char **)
{
	OnStack on_stack;
	Shared shared;
	Heir heir;
	OnHeap *volatile on_heap = new OnHeap;
	Base *volatile base = new OnHeap;

	on_heap->touch();
	delete on_heap;
	delete base;
	if (argc > 1) {
		OnStack other(argc);
		Unused unused;
	}
}
