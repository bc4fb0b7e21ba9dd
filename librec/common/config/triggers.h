// The language of REC_TRIGGER: triggers with semicolons between them, each NAME>DURATION and then
// its options, with commas.
#pragma once

#include "common/config/words.h"

#define TRIGGERS_MAX 32 // a site has a bit for each
#define TRIGGER_TEXT_MAX (CHOICE_NAME_MAX + 192)

struct trigger_settings {
	char name[CHOICE_NAME_MAX];
	uint64_t longer_ns, before_ns, after_ns, cooldown_ns;
	uint64_t max;
	uint64_t open; // 1 if a span need not have ended
};

struct trigger_list {
	uint64_t count;
	struct trigger_settings items[TRIGGERS_MAX];
};

// Return: NULL, or what was expected.
const char *triggers_parse(struct trigger_list *list, const char *text);

// Spells @trigger as triggers_parse() takes it, without the options that have their defaults.
void trigger_format(const struct trigger_settings *trigger, char text[TRIGGER_TEXT_MAX]);
// Appends them all.
void triggers_put(struct buffer *out, const struct trigger_list *list);
