// What googletest's samples lack: exceptions that cross its frames, and threads.
#include <gtest/gtest.h>

#include <stdexcept>
#include <thread>
#include <vector>

int Factorial(int n); // of the first sample

static int checked_factorial(int n)
{
	if (n > 12)
		throw std::overflow_error("too large");
	return Factorial(n);
}

static void check_factorials()
{
	EXPECT_THROW(checked_factorial(13), std::overflow_error);
	EXPECT_EQ(checked_factorial(3), 6);
}

TEST(Extras, Threads)
{
	std::vector<std::thread> threads;

	threads.reserve(3);
	for (int i = 0; i < 3; i++)
		threads.emplace_back(check_factorials);
	for (std::thread &thread : threads)
		thread.join();
}

TEST(Extras, IsCaughtByTheFramework)
{
	checked_factorial(13);
}
