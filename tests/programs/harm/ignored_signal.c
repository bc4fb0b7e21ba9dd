// Prints how often a thread that sleeps is interrupted, while children end and more are forked.
#include <errno.h>
#include <librec.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static _Atomic int interruptions;

static void *doze(void *unused)
{
	int events = epoll_create1(0);

	while (epoll_wait(events, &(struct epoll_event){ 0 }, 1, -1) < 0 && errno == EINTR)
		interruptions++;
	return unused;
}

int main(void)
{
	SPAN_SCOPE("forks");
	pthread_t thread;

	pthread_create(&thread, NULL, doze, NULL);
	for (int i = 0; i < 100; i++)
		if (!fork())
			_exit(0);
	while (wait(NULL) > 0)
		continue;
	printf("%d\n", interruptions);
	return 0;
}
