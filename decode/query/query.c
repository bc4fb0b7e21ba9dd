#include "query/query.h"

#include <fnmatch.h>

struct query *query_create(const struct run *run)
{
	struct pool *pool = pool_create();
	struct query *query = pool_new(pool, struct query, 1);

	*query = (struct query){
		.run = run,
		.pool = pool,
		.walker.warnings = pool_pointers(pool, sentences_create()),
		.hints = pool_pointers(pool, sentences_create()),
	};
	return query;
}

void query_destroy(struct query *query)
{
	g_clear_pointer(&query->replay, replay_destroy);
	g_free((void *)query->selection.names);
	g_free((void *)query->selection.threads);
	unpacker_deinit(&query->walker.unpacker);
	pool_destroy(query->pool);
}

static struct replay *start_replay(struct query *query, const struct selection *selection,
				   enum replay_order order)
{
	g_clear_pointer(&query->replay, replay_destroy);
	query->replay = replay_create(&query->walker, query->run, selection, order);
	return query->replay;
}

struct replay *query_replay(struct query *query, enum replay_order order)
{
	return start_replay(query, &query->selection, order);
}

struct replay *query_replay_in_context(struct query *query, bool lookahead)
{
	const bool *threads = query->context.threads;

	query->context = query->selection;
	query->context.context = true;
	query->context.depth = 0;
	query->context.threads = threads;
	query->context.lookahead = lookahead;
	return start_replay(query, &query->context, REPLAY_BY_TIME);
}

void query_found_nothing(const struct query *query)
{
	if (query->run->events)
		query_warn(query, "the flags select none of the trace's %s",
			   human_amount(query->run->events, "event").text);
}

void query_answer_begin(struct query *query)
{
	const struct oddities *met = &query->walker.anomalies.local;

	query->answer = (struct answer){ true, .waits = met->waits, .wait_ns = met->wait_ns };
}

void query_answer_show(struct query *query, const struct name *name, struct times times)
{
	struct answer *answer = &query->answer;

	if (!times.total || !name_is_offset(name))
		return;
	answer->nameless += times.total;
	if (!name->module)
		return;
	if (!answer->nameless_in)
		answer->nameless_in =
			pool_table(query->pool, g_hash_table_new(g_str_hash, g_str_equal));

	uint64_t *share = g_hash_table_lookup(answer->nameless_in, name->module);

	if (!share) {
		share = pool_new(query->pool, uint64_t, 1);
		g_hash_table_insert(answer->nameless_in, (void *)name->module, share);
	}
	*share += max_u64(times.self, 1);
}

void query_answer_add(struct query *query, const struct name *name, struct times times)
{
	query->answer.time += times.self;
	query->answer.estimated += name->estimated ? times.total : 0;
	query_answer_show(query, name, times);
}

bool glob_matches(const char *glob, const char *text)
{
	// A name such as operator[] is also taken as it is.
	return text && (!strcmp(glob, text) || !fnmatch(glob, text, 0));
}

bool name_matches(const struct name *name, const char *glob)
{
	return glob_matches(glob, name->text) || glob_matches(glob, name->brief) ||
	       glob_matches(glob, name->symbol);
}
