#include "base/pool.h"

// The pool itself is the head of the list, and holds no thing.
struct pool {
	struct pool *next;
	void *thing;
	GDestroyNotify destroy;
};

struct pool *pool_create(void)
{
	return g_new0(struct pool, 1);
}

void pool_destroy(struct pool *pool)
{
	for (struct pool *next; pool; pool = next) {
		next = pool->next;
		if (pool->thing)
			pool->destroy(pool->thing);
		g_free(pool);
	}
}

void *pool_take(struct pool *pool, void *thing, GDestroyNotify destroy)
{
	pool->next = g_memdup2(&(struct pool){ pool->next, thing, destroy }, sizeof(*pool));
	return thing;
}
