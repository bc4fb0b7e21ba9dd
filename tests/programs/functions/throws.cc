// Exceptions, and names that need demangling.
#include <pthread.h>

#include "traced.h"

#define CALLED_ONCE(...) \
	KEPT __VA_ARGS__ \
	{                \
		WORK();  \
	}

LEAF(after)

struct Guard {
	KEPT ~Guard()
	{
		WORK();
	}
};

KEPT static void dive(int depth, bool exits_thread)
{
	Guard guard;

	if (depth)
		dive(depth - 1, exits_thread);
	else if (exits_thread)
		pthread_exit(nullptr);
	else
		throw depth;
}

KEPT static void rethrow()
{
	try {
		dive(1, false);
	} catch (int) {
		after();
		throw;
	}
}

KEPT static void exceptions()
{
	for (int i = 0; i < 3; i++) {
		try {
			rethrow();
		} catch (...) {
			after();
		}
	}
	WORK();
}

KEPT static void *doomed(void *)
{
	dive(1, true);
	WORK();
	return nullptr;
}

UNTRACED static void end_thread()
{
	pthread_t thread;

	pthread_create(&thread, nullptr, doomed, nullptr);
	pthread_join(thread, nullptr);
}

namespace shapes
{
CALLED_ONCE(void area(int))
CALLED_ONCE(void area(double, char))

template <typename T> struct Box {
	CALLED_ONCE(void open(T))
	CALLED_ONCE(void operator<<(int))
};
} // namespace shapes

KEPT static void names()
{
	shapes::Box<long> box;

	shapes::area(1);
	shapes::area(1.0, 'x');
	box.open(1);
	box << 1;
	WORK();
}

int main(int argc, char **argv)
{
	SCENE(exceptions)
	SCENE(end_thread)
	SCENE(names)
	return 2;
}
