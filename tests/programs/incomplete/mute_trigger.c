// Two functions are short and hot enough to be muted. Then one call of the first is slow.
#include <unistd.h>

__attribute__((noinline)) static void request(unsigned delay)
{
	if (delay)
		usleep(delay);
}

__attribute__((noinline)) static void other(void)
{
	__asm__ volatile("");
}

int main(void)
{
	for (int i = 0; i < 10000; i++) {
		request(0);
		other();
		if (i == 3000)
			usleep(300000);
	}
	request(40000);
	return 0;
}
