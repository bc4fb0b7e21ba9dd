#include "compare/tokens.h"

#include "base/hash.h"
#include "replay/values.h"
#include "replay/visit.h"

void tokens_init(struct tokens *tokens, struct query *query, const struct keys *keys,
		 const struct thread *thread)
{
	bool is_whole = thread ? trace_is_whole(thread->trace) : query->run->is_whole;

	*tokens = (struct tokens){
		.window = g_new(struct token, TOKENS_BATCH),
		.capacity = TOKENS_BATCH,
		.walk = thread ? walk_create(&query->walker, thread, &query->selection) : NULL,
		.keys = keys,
		.scratch = g_string_new(NULL),
		.last_key = is_whole ? KEY_END : KEY_GAP,
	};
	if (!thread)
		tokens->window[tokens->end++] = (struct token){ tokens->last_key };
}

void tokens_deinit(struct tokens *tokens)
{
	walk_destroy(tokens->walk);
	g_free(tokens->window);
	g_string_free(tokens->scratch, true);
}

static void write_text(GString *to, const struct mark *mark)
{
	value_append(g_string_truncate(to, 0), mark_value(mark));
	if (to->len > 2 && g_str_has_prefix(to->str, "0x") && to->str[2] != '0' &&
	    strspn(to->str + 2, "0123456789abcdef") == to->len - 2)
		g_string_assign(to, "(an address)");
}

struct token value_token(const struct event *event, GString *text)
{
	const struct site *key = event->mark.site;

	write_text(text, &event->mark);

	uint64_t hash = hash_more(1, key->name->text, strlen(key->name->text) + 1);

	hash = hash_more(hash, text->str, text->len);
	return (struct token){ (uint32_t)(hash >> 32) | KEY_VALUE | 1, key->id, hash, event->time };
}

// Return: whether the mark is a token.
static bool take_mark(struct tokens *tokens, const struct event *event, struct token *token)
{
	const struct mark *mark = &event->mark;

	if (mark->kind == MARK_GAP) {
		*token = (struct token){ .key = KEY_GAP, .time = event->time };
		return mark->count || tokens->keys->has_blocks || tokens->keys->has_values;
	}
	if (mark->kind == MARK_ATTR && tokens->keys->has_values && mark->span) {
		*token = value_token(event, tokens->scratch);
		return true;
	}
	if (mark->kind != MARK_BLOCK)
		return false;

	uint32_t index = mark->site->name->index;
	const struct name *opened = tokens->keys->opens[index];

	// Some compilers record a function's first block before its enter, so the block adds
	// nothing. An outermost call reveals that, and the block is then ignored everywhere.
	if (opened && !(event->depth && event_frame(event)->site->name == opened))
		tokens->keys->of[index] = KEY_IGNORED;
	*token = (struct token){ tokens->keys->of[index], mark->site->id,
				 block_counter_next(&tokens->blocks, event->time), event->time };
	return token->key != KEY_IGNORED;
}

static uint32_t inferred_exit_key(const struct tokens *tokens, uint32_t flags)
{
	if (flags & (FRAME_OPEN | FRAME_LATER))
		return tokens->last_key;
	return flags & FRAME_EXIT_LOST ? KEY_GAP : KEY_UNWIND;
}

// The state of fill(). It is a local, so that the compiler can keep it in registers.
struct filling {
	struct tokens *tokens;
	struct token *next, *first, *limit;
	const uint32_t *keys;
};

static ALWAYS_INLINE void put_call(void *data, struct frame *frame,
				   G_GNUC_UNUSED struct frame *parent)
{
	struct filling *filling = data;

	if (unlikely(!frame_is_call(frame)))
		filling->tokens->inherited++;
	*filling->next++ = (struct token){ filling->keys[frame->name], frame->site->id, frame->id,
					   frame->start };
}

static ALWAYS_INLINE void put_return(void *data, struct frame *frame,
				     G_GNUC_UNUSED struct frame *parent)
{
	struct filling *filling = data;
	uint32_t key = frame->flags & FRAME_NO_EXIT
			       ? inferred_exit_key(filling->tokens, frame->flags)
			       : KEY_RETURN;

	*filling->next++ = (struct token){ key, frame->site->id, frame->id, frame->end };
}

static ALWAYS_INLINE void put_mark(void *data, const struct event *event)
{
	struct filling *filling = data;

	if (event->kind == EVENT_MARK)
		filling->next += take_mark(filling->tokens, event, filling->next);
}

// The fast loop never passes a last token, since it stops before a call that has no name.
static ALWAYS_INLINE size_t room_left(const void *data)
{
	const struct filling *filling = data;
	bool is_over = filling->next > filling->first && key_is_last(filling->next[-1].key);

	return is_over ? 0 : (size_t)(filling->limit - filling->next);
}

// Adds tokens to the window up to @end, or up to the last token.
static void fill(struct tokens *tokens, size_t end)
{
	static const struct visitor visitor = { put_call, put_return, put_mark, room_left };
	struct token *first = &tokens->window[tokens->end];
	struct filling filling = { tokens, first, first, &tokens->window[end], tokens->keys->of };
	struct replay replay = replay_of_walk(tokens->walk);

	if (!replay_visit(&replay, &visitor, &filling))
		*filling.next++ = (struct token){ .key = tokens->last_key, .time = UINT64_MAX };
	tokens->end = (size_t)(filling.next - tokens->window);
	if (key_is_last(filling.next[-1].key))
		walk_destroy(g_steal_pointer(&tokens->walk));
}

size_t tokens_look(struct tokens *tokens, size_t count)
{
	size_t ahead = tokens->end - tokens->at;

	if (ahead >= count || !tokens->walk)
		return ahead;
	count = MAX(count, TOKENS_BATCH);
	// The window gets room to spare, so that a long look does not shift it each time.
	if (tokens->at + count > tokens->capacity || !ahead) {
		memmove(tokens->window, tokens_next(tokens), ahead * sizeof(struct token));
		tokens->at = 0;
		tokens->end = ahead;
		if (2 * count > tokens->capacity) {
			tokens->capacity = 2 * count;
			tokens->window = g_renew(struct token, tokens->window, tokens->capacity);
		}
	}
	fill(tokens, tokens->at + count);
	return tokens->end - tokens->at;
}
