#include "index/index.h"

#include "base/pool.h"
#include "index/leaf.h"

#define FANOUT 8
// A leaf has at least this many steps, unless that takes too many chunks. In a longer run than
// LEAVES_USUAL such leaves hold, the leaves grow and the index does not.
#define LEAF_STEPS (1u << 16)
#define LEAF_CHUNKS_MAX 256
#define LEAVES_USUAL 16384
// A summary's grain cuts its node into at most this many steps, or fewer if that gives too many
// cells.
#define NODE_GRAINS 32
#define LEAF_CELLS_MAX 1024
#define BRANCH_CELLS_MAX 4096

static uint64_t hash_add(uint64_t hash, uint64_t word)
{
	return mix_u64(hash * 31 + word + 1);
}

static uint64_t chunks_end(const struct thread *thread, unsigned chunks)
{
	return chunks ? trace_time(thread->trace, thread_recorded_end(thread, chunks))
		      : thread->first;
}

static struct node next_leaf(const struct thread *thread, unsigned chunk, uint64_t steps)
{
	struct node leaf = { thread, .first_chunk = chunk, .from = chunks_end(thread, chunk) };
	const uint64_t words[] = { thread->trace->info.id, thread->number, thread->first,
				   leaf.from };

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		leaf.key = hash_add(leaf.key, words[i]);
	for (; chunk < thread->chunks->len && leaf.steps < steps &&
	       chunk - leaf.first_chunk < LEAF_CHUNKS_MAX;
	     chunk++) {
		const struct chunk_ref *ref = thread_chunk(thread, chunk);

		leaf.steps += ref->steps;
		leaf.key = hash_add(hash_add(leaf.key, ref->end), ref->steps);
	}
	leaf.end_chunk = chunk;
	leaf.to = chunks_end(thread, chunk);
	// The last one ends the frames that the trace leaves open.
	if (chunk == thread->chunks->len) {
		leaf.to = max_u64(leaf.to, thread_open_until(thread));
		leaf.key = hash_add(leaf.key, leaf.to);
	}
	return leaf;
}

static void adopt_children(struct node *node, struct node *children, unsigned count)
{
	*node = (struct node){ children->thread,
			       NULL,
			       children,
			       count,
			       .from = children->from,
			       .to = children[count - 1].to,
			       .missing = count };
	for (struct node *child = children; child < children + count; child++) {
		child->parent = node;
		node->steps += child->steps;
		node->key = hash_add(node->key, child->key);
	}
}

static struct node *lay_out(struct index *index, const struct thread *thread, uint64_t leaf_steps)
{
	GArray *leaves = pool_array(index->pool, struct node);
	unsigned chunk = 0;

	do {
		struct node leaf = next_leaf(thread, chunk, leaf_steps);

		g_array_append_val(leaves, leaf);
		chunk = leaf.end_chunk;
	} while (chunk < thread->chunks->len);

	struct node *level = (void *)leaves->data;

	for (unsigned count = leaves->len;; count = (count + FANOUT - 1) / FANOUT) {
		for (unsigned i = count; i--;)
			g_ptr_array_add(index->nodes, &level[i]);
		if (count == 1)
			return level;

		struct node *above = pool_new(index->pool, struct node, count / FANOUT + 1);

		for (unsigned i = 0; i < count; i += FANOUT)
			adopt_children(&above[i / FANOUT], &level[i], MIN(FANOUT, count - i));
		level = above;
	}
}

struct index *index_create(const struct run *run)
{
	struct pool *pool = pool_create();
	struct index *index = pool_new(pool, struct index, 1);

	index->run = run;
	index->pool = pool;
	index->roots = pool_new(pool, struct node *, run->threads->len + 1);
	index->nodes = pool_pointers(pool, g_ptr_array_new());
	EACH_POINTER (const struct thread, thread, run->threads)
		EACH_ELEMENT (const struct chunk_ref, chunk, thread->chunks)
			index->steps += chunk->steps;

	uint64_t leaf_steps = max_u64(LEAF_STEPS, grain_for(index->steps, LEAVES_USUAL) / 2);

	EACH_POINTER (const struct thread, thread, run->threads)
		index->roots[thread->index] = lay_out(index, thread, leaf_steps);
	return index;
}

void index_destroy(struct index *index)
{
	EACH_POINTER (struct node, node, index->nodes)
		g_bytes_unref(node->summary);
	pool_destroy(index->pool);
}

// Return: whether it was the last of its parent's children to get a summary.
static bool publish(struct index *index, struct node *node, GBytes *summary)
{
	node->summary = summary;

	struct cursor head = node_summary(node);

	node->grain = cursor_varint(&head);
	node->reach = cursor_varint(&head);
	node->depth = cursor_varint(&head);
	// ORDER(publish:A), pairs with node_is_ready:A.
	atomic_store_explicit(&node->is_ready, true, memory_order_release);
	// Relaxed: it is only shown.
	atomic_fetch_add_explicit(&index->steps_done, node->children ? 0 : node->steps,
				  memory_order_relaxed);
	// ORDER(publish:B), pairs with itself. The last to come sees the other children's
	// summaries.
	return node->parent &&
	       atomic_fetch_sub_explicit(&node->parent->missing, 1, memory_order_acq_rel) == 1;
}

void index_adopt(struct index *index, struct node *node, GBytes *summary)
{
	publish(index, node, summary);
}

static size_t count_gridded(const GArray *cells)
{
	size_t count = 0;

	EACH_ELEMENT (const struct cell, cell, cells)
		count += cell->kind < CELL_SITE;
	return count;
}

static void coarsen(struct grid *grid)
{
	g_auto(grid_t) fine = *grid;

	grid_init(grid, 2 * fine.grain, fine.floor);
	EACH_ELEMENT (const struct cell, cell, fine.done)
		grid_add(grid, cell);
}

static GBytes *pack(const struct node *node, struct grid *grid)
{
	size_t most = node->children ? BRANCH_CELLS_MAX : LEAF_CELLS_MAX;
	g_autoptr(GString) bytes = g_string_new(NULL);
	uint64_t reach = node->from, depth = 0;
	uint8_t head[3 * VARINT_MAX];

	while (count_gridded(grid_finish(grid)) > most &&
	       grid->grain < grain_for(node->to - node->from, 1))
		coarsen(grid);
	EACH_ELEMENT (const struct cell, cell, grid->done) {
		reach = min_u64(reach, cell->start);
		depth = max_u64(depth, cell->kind == CELL_CALLS ? cell->row + 1 : 0);
	}
	g_string_append_len(bytes, (char *)head,
			    varint_put(varint_put(varint_put(head, grid->grain), reach), depth) -
				    head);
	cells_pack(bytes, grid->done, node->from);
	return g_bytes_new(bytes->str, bytes->len);
}

static GBytes *sum_up(const struct node *node, struct walker *walker)
{
	g_autoptr(GArray) cells = g_array_new(false, false, sizeof(struct cell));
	uint64_t grain = grain_for(node->to - node->from, NODE_GRAINS);
	g_auto(grid_t) grid;

	for (unsigned i = 0; i < node->child_count; i++)
		grain = max_u64(grain, node->children[i].grain);
	grid_init(&grid, grain, node->from);
	if (!node->children)
		leaf_sum_up(&grid, walker, node);
	for (unsigned i = 0; i < node->child_count; i++) {
		node_cells(&node->children[i], cells, ~0u);
		EACH_ELEMENT (const struct cell, cell, cells)
			grid_add(&grid, cell);
	}
	return pack(node, &grid);
}

struct building {
	struct index *index;
	struct canceller canceller;
	GPtrArray *due; // the nodes that lack a summary, but wait for no child
	_Atomic unsigned next;
};

static void *work(void *data)
{
	struct building *building = data;
	struct walker walker = { 0 }, asker = { .canceller = building->canceller };
	unsigned at;

	// Relaxed: the count only shares the work out.
	while ((at = atomic_fetch_add_explicit(&building->next, 1, memory_order_relaxed)) <
		       building->due->len &&
	       !walker_is_cancelled(&asker)) {
		struct node *node = building->due->pdata[at];

		while (publish(building->index, node, sum_up(node, &walker)) &&
		       !node_is_ready(node->parent))
			node = node->parent;
	}
	unpacker_deinit(&walker.unpacker);
	return NULL;
}

void index_build(struct index *index, unsigned workers, struct canceller canceller)
{
	g_autoptr(GPtrArray) due = g_ptr_array_new(), threads = g_ptr_array_new();
	struct building building = { index, canceller, due };

	// Relaxed: no worker runs yet.
	EACH_POINTER (struct node, node, index->nodes)
		if (!node_is_ready(node) &&
		    !atomic_load_explicit(&node->missing, memory_order_relaxed))
			g_ptr_array_add(due, node);
	for (unsigned i = 1; i < MIN(workers, due->len); i++)
		g_ptr_array_add(threads, g_thread_try_new("index", work, &building, NULL));
	work(&building);
	EACH_POINTER (GThread, thread, threads)
		g_thread_join(thread);
}

double index_progress(const struct index *index)
{
	// Relaxed: it is only shown.
	return (double)atomic_load_explicit(&index->steps_done, memory_order_relaxed) /
	       (double)max_u64(index->steps, 1);
}

bool index_is_complete(const struct index *index)
{
	for (unsigned i = 0; i < index->run->threads->len; i++)
		if (!node_is_ready(index->roots[i]))
			return false;
	return true;
}
