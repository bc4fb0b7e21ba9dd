#include "common/config/filter.h"

#include <fcntl.h>
#include <unistd.h>

static bool strip_prefix(struct text *text, const char *prefix)
{
	size_t size = strlen(prefix);

	if (text->size < size || memcmp(text->data, prefix, size) != 0)
		return false;
	text->data += size;
	text->size -= size;
	return true;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t' || c == '\r';
}

static struct text trim(struct text text)
{
	for (; text.size && is_blank(text.data[0]); text.size--)
		text.data++;
	while (text.size && is_blank(text.data[text.size - 1]))
		text.size--;
	return text;
}

bool filter_next(struct text rules, struct rule *rule)
{
	size_t at = 0;
	uint32_t rank = filter_default_rank(rules);

	if (rule->text.data) {
		at = (size_t)(rule->text.data - rules.data) + rule->text.size + 1;
		rank = rule->rank;
	}
	if (at >= rules.size)
		return false;

	struct text glob = rule->text = text_of(rules.data + at);
	bool shows = !strip_prefix(&glob, "-");

	rule->rank = rank + ((rank & 1) != shows);
	rule->field = RULE_NAME;
	if (glob.size <= 5 || glob.data[5] != ':') // file::open is a C++ name
		rule->field = strip_prefix(&glob, "file:") ? RULE_FILE : RULE_NAME;
	if (rule->field == RULE_NAME && (glob.size <= 7 || glob.data[7] != ':'))
		rule->field = strip_prefix(&glob, "module:") ? RULE_MODULE : RULE_NAME;
	rule->subtree = glob.size >= 3 && !memcmp(glob.data + glob.size - 3, "/**", 3);
	glob.size -= rule->subtree ? 3 : 0;
	rule->glob = trim(glob);
	return true;
}

// The size of the first rule of @text. Commas between parentheses belong to a C++ name.
static size_t rule_size(struct text text, bool in_file)
{
	unsigned depth = 0;
	size_t at;

	for (at = 0; at < text.size; at++) {
		char c = text.data[at];

		if (c == '\n' || c == '\r' || (c == ',' && !depth))
			break;
		if (in_file && c == '#' && (!at || is_blank(text.data[at - 1])))
			break;
		if (c == '\\' && at + 1 < text.size)
			at++;
		depth += c == '(';
		depth -= c == ')' && depth;
	}
	return at;
}

static void split_rules(struct buffer *rules, struct text text, bool in_file)
{
	struct cursor cur = cursor_of(text);

	while (cur.left) {
		struct text rest = { (const char *)cur.at, cur.left };
		struct text rule = trim(cursor_take(&cur, rule_size(rest, in_file)));

		if (rule.size) {
			buffer_put(rules, rule.data, rule.size);
			buffer_put(rules, "", 1);
		}
		if (cur.left && *cur.at == '#') {
			while (cur.left && *cur.at != '\n' && *cur.at != '\r')
				cursor_take(&cur, 1);
		}
		cursor_take(&cur, 1);
	}
}

static const char *read_rules(struct buffer *rules, const char *path)
{
	struct buffer file = { 0 };
	const char *expected = NULL;
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = -1;

	if (fd >= 0 && buffer_reserve(&file, FILTER_SIZE_MAX + 1)) {
		while ((got = read(fd, file.data + file.size, FILTER_SIZE_MAX + 1 - file.size)) > 0)
			file.size += (size_t)got;
	}
	if (fd >= 0)
		close(fd);

	struct text text = buffer_text(&file);

	strip_prefix(&text, "\xef\xbb\xbf");
	if (got < 0)
		expected = "a file that exists and can be read";
	else if (file.size > FILTER_SIZE_MAX)
		expected = "a file of at most 1 MiB";
	else if (memchr(text.data, 0, text.size))
		expected = "a text file in UTF-8 (this one has zero bytes, as UTF-16 does)";
	else
		split_rules(rules, text, true);
	buffer_deinit(&file);
	return expected;
}

static const char *check_rules(struct text rules)
{
	uint32_t subtree_ranks = 0, subtree_rank = 0;

	for (struct rule rule = { 0 }; filter_next(rules, &rule);) {
		if (!rule.glob.size)
			return "a pattern in each rule, as in "
			       "parse*,-gc/**,file:lex.c,-module:libz*";
		if (rule.subtree && rule.rank != subtree_rank) {
			subtree_rank = rule.rank;
			subtree_ranks++;
		}
	}
	if (subtree_ranks > FILTER_SUBTREE_RANKS_MAX)
		return "subtree rules in at most 16 runs of rules with the same sign";
	return NULL;
}

const char *filter_parse(struct buffer *rules, const char *value)
{
	const char *expected = NULL;

	rules->size = 0;
	if (value[0] == '@')
		expected = read_rules(rules, value + 1);
	else
		split_rules(rules, text_of(value), false);
	if (!expected && (rules->failed || rules->size > FILTER_SIZE_MAX + 1))
		expected = "at most 1 MiB of rules";
	if (!expected)
		expected = check_rules(buffer_text(rules));
	if (expected)
		buffer_deinit(rules);
	return expected;
}

// Tests @c against the set that opens at @at. Returns the position after it, or 0 if it is no set.
static size_t match_set(struct text glob, size_t at, uint8_t c, bool *matches)
{
	bool negated = ++at < glob.size && (glob.data[at] == '!' || glob.data[at] == '^');
	bool found = false;
	size_t first = at + negated;

	for (at = first; at < glob.size && (glob.data[at] != ']' || at == first); at++) {
		uint8_t low = (uint8_t)glob.data[at];

		if (at + 2 < glob.size && glob.data[at + 1] == '-' && glob.data[at + 2] != ']')
			at += 2;
		found |= low <= c && c <= (uint8_t)glob.data[at];
	}
	*matches = found != negated;
	return at < glob.size ? at + 1 : 0;
}

// Returns the position after the element at @at if that matches @c, or else 0.
static size_t match_one(struct text glob, size_t at, char c)
{
	bool matches;
	size_t end;

	if (at == glob.size)
		return 0;
	if (glob.data[at] == '?')
		return at + 1;
	if (glob.data[at] == '[') {
		end = match_set(glob, at, (uint8_t)c, &matches);
		if (end)
			return matches ? end : 0;
	}
	if (glob.data[at] == '\\' && at + 1 < glob.size)
		at++;
	return glob.data[at] == c ? at + 1 : 0;
}

bool glob_match(struct text glob, struct text text)
{
	size_t at = 0, after_star = 0, retry = 0;

	for (size_t in = 0; in < text.size;) {
		if (at < glob.size && glob.data[at] == '*') {
			after_star = ++at;
			retry = in;
			continue;
		}
		at = match_one(glob, at, text.data[in++]);
		if (at)
			continue;
		if (!after_star)
			return false;
		at = after_star;
		in = ++retry;
	}
	while (at < glob.size && glob.data[at] == '*')
		at++;
	return at == glob.size;
}

bool glob_match_path(struct text glob, struct text path)
{
	for (size_t at = 0; at < path.size; at++) {
		if ((!at || path.data[at - 1] == '/') &&
		    glob_match(glob, (struct text){ path.data + at, path.size - at }))
			return true;
	}
	return false;
}
