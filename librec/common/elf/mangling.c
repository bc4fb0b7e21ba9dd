// A symbol refers by number to its earlier parts, the *substitutions*. Leaving something out
// changes the numbers, and a reference to what was left out must be spelled in full. So all is
// written at first, with brackets around what is to go.
#include "common/elf/mangling.h"

#include "common/elf/mangling_grammar.h"

#define STEPS_MAX 512
#define WRITTEN_MAX (1u << 20)
#define HIDE '\1'
#define SHOW '\2'
#define WRITE_E '!' // a step of our own

struct substitution {
	size_t start, end; // in `out`
	size_t first;      // the new number of the first substitution inside it
	size_t number;     // its own
	bool is_hidden;
	bool is_nested; // as a type, it needs N and E around it
};

struct parser {
	struct cursor *cur;
	char steps[STEPS_MAX]; // those still to take, the next one last
	size_t pending;
	size_t prefix_size; // of the latest rule
	const char *instead;
	bool hides;

	// These are used only if there is an `out`.
	struct buffer *out;
	struct buffer known; // struct substitution, by old number
	struct buffer open;  // struct substitution: those that have begun, and each open bracket
	size_t count;        // of the substitutions in what is written and is not to go
	unsigned brackets;
};

static void give_up(struct parser *parser)
{
	cursor_take(parser->cur, UINT64_MAX);
}

static char peek(const struct parser *parser, size_t ahead)
{
	return (char)(ahead < parser->cur->left ? parser->cur->at[ahead] : 0);
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static void push_steps(struct parser *parser, const char *steps)
{
	size_t count = strlen(steps);

	if (count > STEPS_MAX - parser->pending)
		give_up(parser);
	while (count && !parser->cur->failed)
		parser->steps[parser->pending++] = steps[--count];
}

static void put(struct parser *parser, struct text text)
{
	if (parser->out)
		buffer_put(parser->out, text.data, text.size);
}

static void copy(struct parser *parser, size_t size)
{
	put(parser, cursor_take(parser->cur, size));
}

static void copy_through(struct parser *parser, char last)
{
	size_t size = 0;

	while (peek(parser, size) && peek(parser, size) != last)
		size++;
	copy(parser, size + 1);
}

static void copy_identifier(struct parser *parser)
{
	size_t digits = 0, size = 0;

	for (; is_digit(peek(parser, digits)) && size <= parser->cur->left; digits++)
		size = size * 10 + (size_t)(peek(parser, digits) - '0');
	copy(parser, size ? digits + size : SIZE_MAX);
}

static bool fits(char pattern, char c)
{
	return pattern == '#' || pattern == '>' ? is_digit(c) : pattern == '?' ? c : pattern == c;
}

// Sets parser->prefix_size to that of the first of @prefixes that comes next.
static bool find_prefix(struct parser *parser, const char *prefixes)
{
	for (const char *at = prefixes;; at++) {
		size_t size = 0;

		for (; *at > ' ' && fits(*at, peek(parser, size)); at++)
			size += *at != '>';
		parser->prefix_size = size;
		if (*at <= ' ')
			return true;
		while (*at > ' ')
			at++;
		if (!*at)
			return false;
	}
}

static void expand(struct parser *parser, char part)
{
	const struct mangling_rule *rule = mangling_grammar[(int)part];

	while (rule->steps && !find_prefix(parser, rule->prefixes))
		rule++;
	parser->instead = rule->instead;
	if (rule->steps)
		push_steps(parser, rule->steps);
	else
		give_up(parser);
}

static void begin(struct parser *parser, bool is_nested)
{
	struct substitution begun = { parser->out->size, .first = parser->count,
				      .is_nested = is_nested };

	buffer_put(&parser->open, &begun, sizeof(begun));
}

static struct substitution *innermost(const struct parser *parser)
{
	return (struct substitution *)(parser->open.data + parser->open.size) - 1;
}

static void add_substitution(struct parser *parser)
{
	struct substitution made = *innermost(parser);

	made.end = parser->out->size;
	made.number = parser->count++;
	made.is_hidden = parser->brackets;
	buffer_put(&parser->known, &made, sizeof(made));
}

// Takes a step that only keeps track of the substitutions.
static void keep_track(struct parser *parser, char step)
{
	if (step == '(' || step == '{' || step == '[')
		begin(parser, step == '{');
	if (step == '+' || step == ')')
		add_substitution(parser);
	if (step == ']')
		parser->count = innermost(parser)->first;
	if (step == ')' || step == '.' || step == ']')
		parser->open.size -= sizeof(struct substitution);
	if (step == '[' || step == ']') {
		parser->brackets += step == '[' ? 1 : -1;
		put(parser, (struct text){ &(char){ step == '[' ? HIDE : SHOW }, 1 });
	}
}

// S_ is the first, S0_ the second, and SZ_ is followed by S10_. Return: NULL if there is none.
static const struct substitution *take_reference(struct parser *parser)
{
	size_t size = 1, number = 0, count = parser->known.size / sizeof(struct substitution);

	for (char c; (c = peek(parser, size)) && c != '_'; size++)
		number = number * 36 + (size_t)(is_digit(c) ? c - '0' : c - 'A' + 10);
	number += size > 1;
	cursor_take(parser->cur, size + 1);
	if (number < count)
		return (const struct substitution *)parser->known.data + number;
	if (parser->out)
		give_up(parser);
	return NULL;
}

static void put_number(struct parser *parser, size_t number)
{
	char text[16], *end = text + sizeof(text), *at = end;

	*--at = '_';
	for (size_t rest = number - 1; number && (rest || at == end - 1); rest /= 36)
		*--at = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[rest % 36];
	*--at = 'S';
	put(parser, (struct text){ at, (size_t)(end - at) });
}

static void put_reference(struct parser *parser, const struct substitution *to)
{
	if (!to->is_hidden) {
		put_number(parser, to->number);
	} else if (buffer_reserve(parser->out, to->end - to->start)) {
		put(parser, text_slice(buffer_text(parser->out), to->start, to->end - to->start));
		parser->count += to->number + 1 - to->first;
	}
}

// With template arguments, a type that is referred to makes a new substitution.
static void copy_reference(struct parser *parser, bool is_type)
{
	const struct substitution *to = take_reference(parser);
	bool wraps = is_type && to && to->is_hidden && to->is_nested;

	if (wraps) {
		put(parser, text_of("N"));
		push_steps(parser, (char[]){ WRITE_E, 0 });
	}
	if (is_type)
		push_steps(parser, "I");
	if (is_type && to)
		begin(parser, wraps);
	if (to)
		put_reference(parser, to);
}

static void take_step(struct parser *parser, char step)
{
	if (mangling_grammar[(int)step]) {
		expand(parser, step);
	} else if (step == '@') {
		struct text prefix = cursor_take(parser->cur, parser->prefix_size);

		put(parser, parser->instead ? text_of(parser->instead) : prefix);
	} else if (step == 'E') {
		copy(parser, peek(parser, 0) == 'E' ? 1 : SIZE_MAX);
	} else if (step == WRITE_E) {
		put(parser, text_of("E"));
	} else if (step == 'i') {
		copy_identifier(parser);
	} else if (step == 'y' || step == 'v') {
		copy_through(parser, step == 'y' ? '_' : 'E');
	} else if (step == '$' || step == '%') {
		copy_reference(parser, step == '%');
	} else if (parser->out) {
		keep_track(parser, step);
	} else {
		parser->hides |= step == '[';
	}
}

static void parse(struct parser *parser, const char *steps)
{
	push_steps(parser, steps);
	while (parser->pending && !parser->cur->failed) {
		take_step(parser, parser->steps[--parser->pending]);
		if (parser->out && (parser->out->size > WRITTEN_MAX || parser->out->failed ||
				    parser->known.failed || parser->open.failed))
			give_up(parser);
	}
}

void mangling_skip(struct cursor *cur, const char *part)
{
	parse(&(struct parser){ .cur = cur }, part);
}

// Return: whether there was something to leave out, and @out has all the symbol if it is given.
static bool follow(struct text symbol, struct buffer *out)
{
	struct cursor cur = cursor_of(symbol);
	struct parser parser = { .cur = &cur, .out = out };

	copy(&parser, find_prefix(&parser, "_Z") ? 2 : SIZE_MAX);
	parse(&parser, "e");
	copy(&parser, cur.left); // such as ".cold"
	buffer_deinit(&parser.known);
	buffer_deinit(&parser.open);
	return !cur.failed && (out || parser.hides);
}

static void drop_hidden(struct buffer *out)
{
	size_t kept = 0;
	int depth = 0;

	for (size_t i = 0; i < out->size; i++) {
		depth += out->data[i] == HIDE;
		if (!depth)
			out->data[kept++] = out->data[i];
		depth -= out->data[i] == SHOW;
	}
	out->size = kept;
}

struct text mangling_simplify(struct text symbol, struct buffer *room)
{
	if (!follow(symbol, NULL) || !follow(symbol, room))
		return symbol;
	drop_hidden(room);
	buffer_put(room, "", 1);
	return room->failed ? symbol : text_slice(buffer_text(room), 0, room->size - 1);
}
