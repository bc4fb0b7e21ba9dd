#include "common/config/triggers.h"

#include <inttypes.h>
#include <stdio.h>

#define FORM                                                                           \
	"NAME>DURATION, as in 'request>10ms', and then any of ,open ,before=DURATION " \
	",after=DURATION ,cooldown=DURATION and ,max=N; a semicolon goes between triggers"
#define UNSET UINT64_MAX

static const struct trigger_settings defaults = { .before_ns = 1000000000,
						  .cooldown_ns = 10000000000,
						  .max = 10 };

// A process that hangs may be killed at any moment.
static uint64_t default_after_ns(const struct trigger_settings *trigger)
{
	return trigger->open ? 0 : 100000000;
}

static bool parse_option(struct trigger_settings *trigger, char *option)
{
	char *value = strchr(option, '=');

	if (!value) {
		trigger->open = is_word(option, "open");
		return trigger->open;
	}
	*value++ = '\0';
	if (is_word(option, "before"))
		return parse_duration(value, &trigger->before_ns);
	if (is_word(option, "after"))
		return parse_duration(value, &trigger->after_ns);
	if (is_word(option, "cooldown"))
		return parse_duration(value, &trigger->cooldown_ns);
	return is_word(option, "max") && parse_count(value, &trigger->max);
}

// Copies what follows the separator at @at, up to the next. Return: that one, or NULL.
static const char *take_part(char part[CHOICE_NAME_MAX], const char *at)
{
	const char *end = at + 1 + strcspn(at + 1, ",;");

	return copy_trimmed(part, at + 1, end) ? end : NULL;
}

// A name may hold any separator, so it ends at the first '>' that a duration follows.
// Return: the end of that duration, or NULL.
static const char *take_limit(struct trigger_settings *trigger, const char *text)
{
	char part[CHOICE_NAME_MAX];

	for (const char *at = text; (at = strchr(at, '>')); at++) {
		const char *end = take_part(part, at);

		if (end && parse_duration(part, &trigger->longer_ns))
			return copy_trimmed(trigger->name, text, at) ? end : NULL;
		// This is a slip in the duration, and no name that goes on into the next trigger.
		if (end && *part >= '0' && *part <= '9' && !strchr(part, '>') && strchr(end, ';'))
			break;
	}
	return NULL;
}

// Return: the end of the first trigger in @text, or NULL.
static const char *take_trigger(struct trigger_settings *trigger, const char *text)
{
	char part[CHOICE_NAME_MAX];

	*trigger = defaults;
	trigger->after_ns = UNSET;
	for (text = take_limit(trigger, text); text && *text == ',';)
		if ((text = take_part(part, text)) && !parse_option(trigger, part))
			return NULL;
	if (trigger->after_ns == UNSET)
		trigger->after_ns = default_after_ns(trigger);
	return text;
}

const char *triggers_parse(struct trigger_list *list, const char *text)
{
	// The search for the end of a name takes quadratic time at worst.
	if (strlen(text) > (size_t)TRIGGERS_MAX * TRIGGER_TEXT_MAX)
		return "shorter";
	for (list->count = 0; !is_word(text, ""); text += *text == ';') {
		if (list->count == TRIGGERS_MAX)
			return "at most 32 triggers";
		if (!(text = take_trigger(&list->items[list->count], text)))
			return FORM;
		list->count++;
	}
	return NULL;
}

// Appends to @text, in the largest unit that is exact.
static void put_duration(char text[TRIGGER_TEXT_MAX], const char *before, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s", "min", "h" };
	static const uint64_t steps[] = { 1000, 1000, 1000, 60, 60 };
	size_t unit = 0, size = strlen(text);

	while (ns && unit < ARRAY_SIZE(steps) && !(ns % steps[unit]))
		ns /= steps[unit++];
	snprintf(text + size, TRIGGER_TEXT_MAX - size, "%s%" PRIu64 "%s", before, ns,
		 ns ? units[unit] : "");
}

void trigger_format(const struct trigger_settings *trigger, char text[TRIGGER_TEXT_MAX])
{
	text_copy(text, CHOICE_NAME_MAX, text_of(trigger->name));
	put_duration(text, ">", trigger->longer_ns);
	if (trigger->open)
		memcpy(text + strlen(text), ",open", sizeof(",open"));
	if (trigger->before_ns != defaults.before_ns)
		put_duration(text, ",before=", trigger->before_ns);
	if (trigger->after_ns != default_after_ns(trigger))
		put_duration(text, ",after=", trigger->after_ns);
	if (trigger->cooldown_ns != defaults.cooldown_ns)
		put_duration(text, ",cooldown=", trigger->cooldown_ns);
	if (trigger->max != defaults.max)
		snprintf(text + strlen(text), TRIGGER_TEXT_MAX - strlen(text), ",max=%" PRIu64,
			 trigger->max);
}

void triggers_put(struct buffer *out, const struct trigger_list *list)
{
	char text[TRIGGER_TEXT_MAX];

	for (size_t i = 0; i < list->count; i++) {
		trigger_format(&list->items[i], text);
		if (i)
			buffer_put(out, "; ", 2);
		buffer_put(out, text, strlen(text));
	}
}
