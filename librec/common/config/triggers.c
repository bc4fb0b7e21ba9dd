#include "common/config/triggers.h"

#include <inttypes.h>
#include <stdio.h>

// What was expected, for each fault.
#define FORM "NAME>DURATION, as in 'request>10ms', or off"
#define UNIT "NAME>DURATION with a unit, as in 'request>2s'"
#define NAME "NAME>DURATION with a name of 1 to 255 bytes"
#define OPTIONS \
	"given known options: ,open ,before=DURATION ,after=DURATION ,cooldown=DURATION or ,max=N"
#define SEPARATOR "written with a semicolon between triggers, not a comma"
#define UNSET UINT64_MAX

static const struct trigger_settings defaults = { .before_ns = 1000000000,
						  .cooldown_ns = 10000000000,
						  .max = 10 };

// A process that hangs may be killed at any moment.
static uint64_t default_after_ns(const struct trigger_settings *trigger)
{
	return trigger->open ? 0 : 100000000;
}

// Return: NULL, or what was expected.
static const char *parse_option(struct trigger_settings *trigger, char *option)
{
	char *value = strchr(option, '=');

	if (strchr(option, '>'))
		return SEPARATOR;
	if (!value) {
		trigger->open = is_word(option, "open");
		return trigger->open ? NULL : OPTIONS;
	}
	*value++ = '\0';
	if (is_word(option, "max"))
		return parse_count(value, &trigger->max)
			       ? NULL
			       : "given a max that is a whole number from 1";

	uint64_t *ns = is_word(option, "before")     ? &trigger->before_ns
		       : is_word(option, "after")    ? &trigger->after_ns
		       : is_word(option, "cooldown") ? &trigger->cooldown_ns
						     : NULL;

	if (!ns)
		return OPTIONS;
	return parse_duration(value, ns)
		       ? NULL
		       : "given a duration with a unit for before, after or cooldown";
}

// Copies what follows the separator at @at, up to the next. Return: that one, or NULL.
static const char *take_part(char part[CHOICE_NAME_MAX], const char *at)
{
	const char *end = at + 1 + strcspn(at + 1, ",;");

	return copy_trimmed(part, at + 1, end) ? end : NULL;
}

// A name may hold any separator, so it ends at the first '>' that a duration follows.
// Return: the end of that duration, or NULL with what was @expected.
static const char *take_limit(struct trigger_settings *trigger, const char *text,
			      const char **expected)
{
	char part[CHOICE_NAME_MAX];

	*expected = FORM;
	for (const char *at = text; (at = strchr(at, '>')); at++) {
		const char *end = take_part(part, at);

		if (end && parse_duration(part, &trigger->longer_ns)) {
			*expected = NAME;
			return copy_trimmed(trigger->name, text, at) ? end : NULL;
		}
		if (end && *part >= '0' && *part <= '9')
			*expected = UNIT;
		// This is a slip in the duration, and no name that goes on into the next trigger.
		if (end && *part >= '0' && *part <= '9' && !strchr(part, '>') && strchr(end, ';'))
			break;
	}
	return NULL;
}

// Return: the end of the first trigger in @text, or NULL with what was @expected.
static const char *take_trigger(struct trigger_settings *trigger, const char *text,
				const char **expected)
{
	char part[CHOICE_NAME_MAX];

	*trigger = defaults;
	trigger->after_ns = UNSET;
	for (text = take_limit(trigger, text, expected); text && *text == ',';) {
		text = take_part(part, text);
		if ((*expected = text ? parse_option(trigger, part) : OPTIONS))
			return NULL;
	}
	if (trigger->after_ns == UNSET)
		trigger->after_ns = default_after_ns(trigger);
	return text;
}

const char *triggers_parse(struct trigger_list *list, const char *text)
{
	const char *expected;

	// The search for the end of a name takes quadratic time at worst.
	if (strlen(text) > (size_t)TRIGGERS_MAX * TRIGGER_TEXT_MAX)
		return "shorter";
	if (is_word(text, "off"))
		text = "";
	for (list->count = 0; !is_word(text, ""); text += *text == ';') {
		if (list->count == TRIGGERS_MAX)
			return "at most 32 triggers";
		if (!(text = take_trigger(&list->items[list->count], text, &expected)))
			return expected;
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
