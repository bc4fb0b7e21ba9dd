// A cache that hangs once it is full. docs/crash.md finds out where.
#include <pthread.h>

#define CAPACITY 5000

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static int entries;

static void lock_table(void)
{
	pthread_mutex_lock(&table_lock);
}

static void unlock_table(void)
{
	pthread_mutex_unlock(&table_lock);
}

static void evict(void)
{
	lock_table();
	entries--;
	unlock_table();
}

static void insert(void)
{
	lock_table();
	if (entries == CAPACITY)
		evict();
	entries++;
	unlock_table();
}

int main(void)
{
	for (;;)
		insert();
}
