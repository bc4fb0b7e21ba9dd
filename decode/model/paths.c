#include "model/paths.h"

#include "replay/links.h"
#include "replay/parallel.h"

#define SLOTS_FIRST 1024
#define NODES_MAX (1u << 29) // further paths are counted in the root, and paths_fit() fails
#define SLOTS_PER_NODE 4
// The longest cycle that is folded before PATH_DEPTH_MAX. Bounds the search that a new node makes.
#define CYCLE_MAX 256
#define HANDED (1u << 31) // beside the name in a key
#define KEY_FREE UINT64_MAX

// Open addressing, from parent and name to child.
struct path_slot {
	uint64_t key;
	uint32_t target;
	uint32_t back_edge; // or PATH_ROOT, if the child is its own target
};

// With --callers, calls of one name from different places are different nodes.
struct callers {
	GHashTable *by_site, *by_text; // to numbers from 1
};

// The parent is the last value to be ready, so it gets the cheaper part of the hash.
static inline struct path_slot *slot_home(const struct paths *paths, uint64_t key)
{
	uint64_t scattered = (uint32_t)key * 0x9e3779b97f4a7c15 >> 32;

	return &paths->slots[(9 * (key >> 32) + scattered) & paths->slot_mask];
}

static struct path_slot *slot_find(const struct paths *paths, uint64_t key)
{
	struct path_slot *slot = slot_home(paths, key);

	while (slot->key != key && slot->key != KEY_FREE)
		slot = slot == paths->slots + paths->slot_mask ? paths->slots : slot + 1;
	return slot;
}

static uint32_t slot_node(const struct path_slot *slot)
{
	return slot->back_edge ? slot->back_edge : slot->target;
}

static void paths_resize(struct paths *paths, size_t slot_count)
{
	g_autofree struct path_slot *old = paths->slots;
	size_t old_count = old ? paths->slot_mask + 1 : 0;

	paths->slot_mask = slot_count - 1;
	paths->slots = g_new(struct path_slot, slot_count);
	paths->nodes = g_renew(struct path, paths->nodes, slot_count / SLOTS_PER_NODE);
	for (size_t i = 0; i < slot_count; i++)
		paths->slots[i].key = KEY_FREE;
	for (size_t i = 0; i < old_count; i++)
		if (old[i].key != KEY_FREE)
			*slot_find(paths, old[i].key) = old[i];
}

// The nearest of @reach nodes from @outer upwards that has @name, or PATH_ROOT.
static uint32_t find_outer_call(const struct paths *paths, uint32_t outer, const struct name *name,
				unsigned reach)
{
	for (; paths->nodes[outer].site && reach; reach--) {
		if (paths->nodes[outer].site->name == name)
			return outer;
		outer = paths->nodes[outer].parent;
	}
	return PATH_ROOT;
}

// Adds the node for @key, as a back edge to @target unless that is PATH_ROOT.
static const struct path_slot *paths_put(struct paths *paths, uint64_t key, const struct site *site,
					 uint32_t target)
{
	static const struct path_slot root = { 0 };

	if (paths->count == NODES_MAX)
		return &root;
	if (paths->count > paths->slot_mask / SLOTS_PER_NODE)
		paths_resize(paths, 2 * (paths->slot_mask + 1));

	uint32_t parent = (uint32_t)(key >> 32), node = paths->count++;
	struct path_slot *slot = slot_find(paths, key);

	paths->folded |= target != PATH_ROOT;
	*slot = (struct path_slot){ key, target ? target : node, target ? node : PATH_ROOT };
	paths->nodes[node] = (struct path){
		.site = site,
		.parent = parent,
		.target = slot->target,
		.depth = paths->nodes[parent].depth + 1,
		.key = (uint32_t)key,
		.handed = key & HANDED,
	};
	return slot;
}

// The node that counts a call too deep for a path: an outer one of its name, or one beside its
// caller.
static uint32_t place_too_deep(struct paths *paths, uint64_t key, const struct site *site)
{
	uint32_t parent = (uint32_t)(key >> 32);
	uint32_t outer = find_outer_call(paths, parent, site->name, PATH_DEPTH_MAX);
	uint64_t beside = (uint64_t)paths->nodes[parent].parent << 32 | (uint32_t)key;
	const struct path_slot *slot = slot_find(paths, beside);

	if (outer)
		return outer;
	paths->flattened = true;
	return (slot->key == beside ? slot : paths_put(paths, beside, site, PATH_ROOT))->target;
}

static const struct path_slot *paths_add(struct paths *paths, uint64_t key, const struct site *site)
{
	uint32_t parent = (uint32_t)(key >> 32), depth = paths->nodes[parent].depth + 1;
	uint32_t target = PATH_ROOT;

	if (depth > PATH_DEPTH_MAX && !paths->any_depth)
		target = place_too_deep(paths, key, site);
	// Frames that have lost their names are not known to be the same.
	else if (depth > paths->exact_depth && (depth > CYCLE_MAX || site->id != SITE_UNKNOWN))
		target = find_outer_call(paths, parent, site->name, CYCLE_MAX);
	return paths_put(paths, key, site, target);
}

static uint32_t caller_number(struct callers *callers, const struct site *site)
{
	void *number = g_hash_table_lookup(callers->by_site, site);

	if (number)
		return GPOINTER_TO_UINT(number);
	g_autofree char *caller = site_caller(site);
	char *text = g_strdup_printf("%u %s", site->name->index, caller);

	number = g_hash_table_lookup(callers->by_text, text);
	if (!number)
		number = GUINT_TO_POINTER(g_hash_table_size(callers->by_text) + 1);
	g_hash_table_insert(callers->by_text, text, number);
	g_hash_table_insert(callers->by_site, (void *)site, number);
	return GPOINTER_TO_UINT(number);
}

static inline void path_enter(struct path *path, const struct frame *frame)
{
	path->calls += frame_is_call(frame);
	if (unlikely(path->open++))
		path->deepest = MAX(path->deepest, path->open);
}

static inline void path_exit(struct path *path, const struct frame *frame)
{
	if (unlikely(--path->open))
		return;
	path->times.total += frame->times.total;
	times_add_shares(&path->times, frame->times);
}

static __attribute__((cold, noinline)) const struct path_slot *
paths_search(struct paths *paths, uint64_t key, const struct site *site)
{
	struct path_slot *slot = slot_find(paths, key), *home = slot_home(paths, key);

	if (slot->key != key)
		return paths_add(paths, key, site);
	// The newest key gets the home slot. No slot between them is free, so both are still found.
	const struct path_slot found = *slot;

	*slot = *home;
	*home = found;
	return home;
}

static inline const struct path_slot *paths_slot(struct paths *paths, uint32_t parent,
						 uint32_t name, const struct site *site)
{
	uint64_t key = (uint64_t)parent << 32 | name;
	const struct path_slot *slot = slot_home(paths, key);

	return likely(slot->key == key) ? slot : paths_search(paths, key, site);
}

uint32_t paths_child(struct paths *paths, uint32_t parent, const struct frame *frame)
{
	return paths_slot(paths, parent, frame->site->name->index, frame->site)->target;
}

uint32_t paths_locate(struct paths *paths, const struct event *event)
{
	uint32_t known = event->depth;

	while (known && !event->stack[known - 1].user)
		known--;

	uint32_t node = known ? (uint32_t)event->stack[known - 1].user : PATH_ROOT;

	for (; known < event->depth; known++)
		event->stack[known].user = node = paths_child(paths, node, &event->stack[known]);
	return node;
}

// The low half of frame->user is the node that counts the call. The high half is its back edge.
static ALWAYS_INLINE void paths_enter(struct paths *paths, struct frame *frame, uint32_t parent,
				      uint32_t name)
{
	const struct path_slot *slot = paths_slot(paths, parent, name, frame->site);
	uint32_t back_edge = slot->back_edge;

	frame->user = slot->target;
	path_enter(&paths->nodes[slot->target], frame);
	if (unlikely(back_edge)) {
		frame->user |= (uint64_t)back_edge << 32;
		path_enter(&paths->nodes[back_edge], frame);
	}
}

static ALWAYS_INLINE void paths_exit(void *data, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct paths *paths = data;
	struct path *path = &paths->nodes[(uint32_t)frame->user];

	path->times.self += frame->times.self;
	path->times.self_away += frame->times.self_away;
	path->flags |= frame_is_call(frame) ? frame->flags : FRAME_INHERITED;
	if (unlikely(frame->flags & (FRAME_INHERITED | FRAME_UNWOUND))) {
		path->inherited += !frame_is_call(frame);
		path->unwound += frame_is_call(frame);
	}
	path_exit(path, frame);
	if (unlikely(frame->user >> 32))
		path_exit(&paths->nodes[frame->user >> 32], frame);
}

// The node of the last of the event's first @depth frames.
static inline uint32_t node_at(const struct event *event, uint32_t depth)
{
	return depth ? (uint32_t)event->stack[depth - 1].user : PATH_ROOT;
}

static inline uint32_t name_key(struct callers *callers, const struct frame *frame)
{
	return unlikely(callers) ? caller_number(callers, frame->site) : frame->name;
}

uint32_t paths_step(struct paths *paths, uint32_t parent, const struct frame *frame)
{
	uint32_t key = unlikely(paths->callers) ? caller_number(paths->callers, frame->site)
						: frame->site->name->index;

	return slot_node(paths_slot(paths, parent, key, frame->site));
}

// `open` counts the calls of one thread, so a thread's calls are taken off while another runs.
static void count_open(struct paths *paths, const struct frame *stack, uint32_t depth, int change)
{
	for (uint32_t i = 0; i < depth; i++) {
		paths->nodes[(uint32_t)stack[i].user].open += (uint32_t)change;
		if (stack[i].user >> 32)
			paths->nodes[stack[i].user >> 32].open += (uint32_t)change;
	}
}

static void replay_links(struct paths *paths, struct replay *replay)
{
	struct event last = { 0 };

	for (const struct event *event; (event = replay_next(replay));) {
		uint32_t above = event_depth_above(event);

		if (event->thread != last.thread) {
			count_open(paths, last.stack, last.depth, -1);
			count_open(paths, event->stack, above, 1);
		}
		last.thread = event->thread;
		last.stack = event->stack;
		last.depth = event->depth - (event->kind == EVENT_EXIT);
		if (event->kind == EVENT_EXIT) {
			paths_exit(paths, &event->stack[above - 1], NULL);
			continue;
		}
		uint32_t parent =
			event->under ? (uint32_t)event->under->user : node_at(event, above);

		// The time of handed work comes off the frame that it runs in, not off its parent.
		if (event->kind == EVENT_ENTER && event_frame(event)->site->name->estimated)
			paths->nodes[node_at(event, above)].flags |= FRAME_SELF_ESTIMATED;
		if (event->kind == EVENT_ENTER)
			paths_enter(paths, &event->stack[above], parent,
				    name_key(paths->callers, &event->stack[above]) |
					    (event->under && parent ? HANDED : 0));
		else if (event->mark.kind == MARK_LINK_MADE)
			event->mark.link->user = parent;
		else
			paths_mark(paths, event);
	}
}

static ALWAYS_INLINE void count_enter(void *data, struct frame *frame, struct frame *parent)
{
	paths_enter(data, frame, (uint32_t)parent->user, frame->name);
}

static void take_events(void *paths, struct replay *replay)
{
	static const struct visitor visitor = { count_enter, paths_exit, paths_mark };

	replay_visit(replay, &visitor, paths);
}

static ALWAYS_INLINE void count_enter_by_caller(void *data, struct frame *frame,
						struct frame *parent)
{
	struct paths *paths = data;

	paths_enter(paths, frame, (uint32_t)parent->user,
		    caller_number(paths->callers, frame->site));
}

static void take_events_by_caller(void *paths, struct replay *replay)
{
	static const struct visitor visitor = { count_enter_by_caller, paths_exit, paths_mark };

	replay_visit(replay, &visitor, paths);
}

// Opens a frame at a cut without counting its call, which the earlier part has done.
static void adopt_frame(void *data, struct frame *frame, struct frame *parent)
{
	struct frame uncounted = *frame;
	struct paths *paths = data;

	uncounted.flags |= FRAME_INHERITED;
	paths_enter(paths, &uncounted, (uint32_t)parent->user, frame->site->name->index);
	frame->user = uncounted.user;
}

static void give_up_frame(void *data, struct frame *frame, G_GNUC_UNUSED struct frame *parent)
{
	struct path *nodes = ((struct paths *)data)->nodes, *path = &nodes[(uint32_t)frame->user];

	path->times.self -= times_in_children(frame->times);
	path->times.self_away += frame->times.self_away;
	path_exit(path, frame); // an open frame has no total yet
	if (frame->user >> 32)
		path_exit(&nodes[frame->user >> 32], frame);
}

static void merge_part(void *data, const void *next)
{
	const struct paths *more = next;
	struct paths *paths = data;
	g_autofree uint32_t *ours = g_new0(uint32_t, more->count);

	paths->nodes[PATH_ROOT].times.self += more->nodes[PATH_ROOT].times.self;
	for (uint32_t i = 1; i < more->count; i++) {
		const struct path *from = &more->nodes[i];

		ours[i] = slot_node(
			paths_slot(paths, ours[from->parent], from->site->name->index, from->site));

		struct path *path = &paths->nodes[ours[i]];

		path->calls += from->calls;
		times_add(&path->times, from->times);
		path->errors += from->errors;
		path->unwound += from->unwound;
		path->inherited += from->inherited;
		path->flags |= from->flags;
		path->deepest = MAX(path->deepest, from->deepest);
		path->color = from->color ? from->color : path->color;
	}
}

static void *create_part(void *context)
{
	struct paths *paths = g_memdup2(context, sizeof(*paths));

	paths->count = 1;
	paths->innermost = g_new0(uint32_t, paths->names);
	paths_resize(paths, SLOTS_FIRST);
	paths->nodes[PATH_ROOT] = (struct path){ 0 };
	return paths;
}

static void destroy_part(void *data)
{
	struct paths *paths = data;

	g_free(paths->nodes);
	g_free(paths->slots);
	g_free(paths->innermost);
	g_free(paths);
}

struct paths *paths_create_empty(const struct query *query, uint32_t exact_depth)
{
	struct paths model = { .exact_depth = exact_depth };

	return pool_take(query->pool, create_part(&model), destroy_part);
}

void paths_flag_estimates(struct paths *paths)
{
	for (const struct path *path = paths->nodes + 1; path < paths->nodes + paths->count; path++)
		if (path->site->name->estimated)
			paths->nodes[path->parent].flags |= FRAME_SELF_ESTIMATED;
}

static struct paths *paths_replay(struct query *query, struct paths model,
				  const struct reducer *counter)
{
	g_autoptr(GHashTable) by_site = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) by_text = text_table_create(NULL);
	struct callers callers = { by_site, by_text };

	model.callers = query->callers ? &callers : NULL;
	// Callers are numbered as they are met, so they allow only one part.
	const struct reducer reducer = { create_part,    destroy_part,
					 counter->take,  counter->give_up,
					 counter->adopt, model.callers ? NULL : merge_part };
	struct paths *paths;

	query->selection.same_stretch = true;
	if (query->by_link) {
		paths = create_part(&model);
		replay_links(paths, query_replay(query, REPLAY_BY_LINK));
	} else {
		paths = parallel_reduce(&query->walker, query->run, &query->selection, &reducer,
					&model);
		paths_flag_estimates(paths);
	}
	query->selection.same_stretch = false;
	paths->callers = NULL;
	return pool_take(query->pool, paths, destroy_part);
}

bool paths_fit(const struct paths *paths, GError **error)
{
	return paths->count < NODES_MAX ||
	       set_error(error, "too many call paths; select fewer with --depth or --focus");
}

static struct paths *create_filled(struct query *query, struct paths model, GError **error)
{
	const struct reducer counter = { .take = query->callers ? take_events_by_caller
								: take_events,
					 .give_up = give_up_frame,
					 .adopt = adopt_frame };
	struct paths *paths = paths_replay(query, model, &counter);
	struct path *root = &paths->nodes[PATH_ROOT];

	query_answer_begin(query);
	for (uint32_t i = 1; i < paths->count; i++) {
		query_answer_add(query, paths->nodes[i].site->name, paths->nodes[i].times);
		root->times.total += paths->nodes[i].times.self;
		if (paths->nodes[i].depth == 1 || paths->nodes[i].handed)
			times_add_shares(&root->times, paths->nodes[i].times);
		if (!path_is_back_edge(paths, &paths->nodes[i]))
			root->calls += paths->nodes[i].calls;
	}
	if (paths->count == 1)
		query_found_nothing(query);
	if (paths->flattened)
		query_warn(query, "calls more than %d deep are counted at that depth",
			   PATH_DEPTH_MAX);
	return paths_fit(paths, error) ? paths : NULL;
}

struct paths *paths_create(struct query *query, uint32_t exact_depth, GError **error)
{
	return create_filled(query, (struct paths){ .exact_depth = exact_depth }, error);
}

struct paths *paths_create_tree(struct query *query, GError **error)
{
	return create_filled(query, (struct paths){ .any_depth = true }, error);
}

struct paths *paths_create_counted(struct query *query, const struct reducer *counter,
				   GError **error)
{
	const struct paths model = { .any_depth = true, .names = query->run->names->len };
	struct paths *paths = paths_replay(query, model, counter);

	return paths_fit(paths, error) ? paths : NULL;
}
