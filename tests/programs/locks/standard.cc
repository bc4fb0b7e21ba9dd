// The locks of the C++ library. It prints how often its queue's mutex was taken.
#include <condition_variable>
#include <cstdio>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace shop
{
std::shared_mutex prices;
}

static std::mutex queue_lock;
static std::condition_variable filled;
static volatile int items;

__attribute__((noinline)) void first_job()
{
	auto lock = std::make_unique<std::mutex>();
	std::lock_guard<std::mutex> held(*lock);

	items = 1;
}

__attribute__((noinline)) void second_job()
{
	auto lock = std::make_unique<std::mutex>();
	std::unique_lock<std::mutex> held(*lock);

	items = 0;
}

int main()
{
	first_job();
	second_job();

	std::unique_lock<std::mutex> held(queue_lock);
	std::thread producer([] {
		std::shared_lock<std::shared_mutex> reading(shop::prices);
		std::lock_guard<std::mutex> adding(queue_lock);

		items = 1;
		filled.notify_one();
	});
	int taken = 2;

	for (; !items; taken++)
		filled.wait(held);
	producer.join();
	std::printf("%d\n", taken);
}
