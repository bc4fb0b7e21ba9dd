// The language of REC_FILTER. A filter is held as its rules, each followed by a zero byte.
//
// The last rule that matches decides, so a run of rules with the same sign acts as one. Runs are
// numbered by *rank*: a higher rank overrides a lower one, odd ranks show and even ranks hide.
#pragma once

#include "common/base/bytes.h"

#define FILTER_SIZE_MAX (1u << 20)
// How many ranks may hold subtree rules, which bounds the state that a thread keeps for them.
#define FILTER_SUBTREE_RANKS_MAX 16

enum rule_field {
	RULE_NAME,
	RULE_FILE,
	RULE_MODULE,
};

struct rule {
	struct text text; // as written
	struct text glob;
	enum rule_field field;
	bool subtree;
	uint32_t rank;
};

/**
 * filter_parse() - Replace @rules with those of @value: a list, or "@" and the path of a file.
 * Return: NULL, or what was expected.
 */
const char *filter_parse(struct buffer *rules, const char *value);

// The rank of whatever no rule matches.
static inline uint32_t filter_default_rank(struct text rules)
{
	return !rules.size || rules.data[0] == '-';
}

// Steps @rule, which starts as all zeroes, to the next of @rules. Returns false after the last.
bool filter_next(struct text rules, struct rule *rule);

// Knows *, ?, [a-z], [!a-z] and the backslash. A slash is a character like any other.
bool glob_match(struct text glob, struct text text);

// Whether @glob matches all of @path, or all that follows one of its slashes.
bool glob_match_path(struct text glob, struct text path);
