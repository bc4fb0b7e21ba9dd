// Has an allocator with a lock, which is the first that its child takes. Prints the child's status.
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

void *__libc_calloc(size_t count, size_t size); // NOLINT(bugprone-reserved-identifier)

static pthread_mutex_t heap_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

void *calloc(size_t count, size_t size)
{
	if (pthread_mutex_lock(&heap_lock))
		_exit(1);

	void *block = __libc_calloc(count, size);

	pthread_mutex_unlock(&heap_lock);
	return block;
}

void *malloc(size_t size)
{
	return calloc(1, size);
}

int main(void)
{
	static void *volatile kept;
	int status;

	kept = malloc(1);
	if (!fork()) {
		kept = malloc(1);
		_exit(!kept);
	}
	wait(&status);
	printf("%d\n", status);
}
