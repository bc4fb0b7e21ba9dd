#include "common/config/settings.h"

#include <librec.h>
#include <stdio.h>

#include "common/config/filter.h"

static const char *parse_path(char path[PATH_MAX], const char *value)
{
	return text_copy(path, PATH_MAX, text_of(value)) ? NULL : "a path of under 4096 bytes";
}

static const char *parse_output(struct settings *settings, const char *value)
{
	return parse_path(settings->output, value);
}

static const char *parse_ring_dir(struct settings *settings, const char *value)
{
	return parse_path(settings->ring_dir, value);
}

static const char *parse_clock(struct settings *settings, const char *value)
{
	if (is_word(value, "auto"))
		settings->clock = CLOCK_CHOICE_AUTO;
	else if (is_word(value, "monotonic"))
		settings->clock = CLOCK_CHOICE_MONOTONIC;
	else if (is_word(value, "logical"))
		settings->clock = CLOCK_CHOICE_LOGICAL;
	else
		return "auto, monotonic or logical";
	return NULL;
}

static const char *parse_full(struct settings *settings, const char *value)
{
	settings->wait = is_word(value, "wait");
	return settings->wait || is_word(value, "drop") ? NULL : "drop or wait";
}

static const char *parse_timing(struct settings *settings, const char *value)
{
	settings->adaptive = is_word(value, "adaptive");
	return settings->adaptive || is_word(value, "all") ? NULL : "all or adaptive";
}

static const char *parse_ring(struct settings *settings, const char *value)
{
	if (parse_size(value, &settings->ring_size) && settings->ring_size >= RING_SIZE_MIN &&
	    settings->ring_size <= RING_SIZE_MAX)
		return NULL;
	return "a size from 64K to 16G, such as 8M";
}

static const char *parse_filter(struct settings *settings, const char *value)
{
	return filter_parse(&settings->filter, value);
}

static const char *parse_mute(struct settings *settings, const char *value)
{
	settings->mute_ns = is_word(value, "auto") ? MUTE_AUTO_NS : 0;
	if (settings->mute_ns || is_word(value, "off") || parse_duration(value, &settings->mute_ns))
		return NULL;
	return "auto, off or a duration such as 500ns";
}

static const char *parse_switch(bool *on, const char *value)
{
	static const char *const words[][2] = {
		{ "off", "on" }, { "0", "1" }, { "false", "true" }, { "no", "yes" }
	};

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		*on = is_word(value, words[i][1]);
		if (*on || is_word(value, words[i][0]))
			return NULL;
	}
	return "on or off";
}

static const char *parse_sched(struct settings *settings, const char *value)
{
	return parse_switch(&settings->sched, value);
}

static const char *parse_callers(struct settings *settings, const char *value)
{
	return parse_switch(&settings->callers, value);
}

static const char *parse_patch(struct settings *settings, const char *value)
{
	return parse_switch(&settings->patch, value);
}

static const char *parse_paused(struct settings *settings, const char *value)
{
	return parse_switch(&settings->choices.paused, value);
}

const char *level_name(uint64_t level)
{
	static const char *const names[] = { "trace", "debug", "info", "warn", "error" };

	return names[min_u64(max_u64(level, REC_TRACE), REC_ERROR) - REC_TRACE];
}

static const char *parse_level(struct settings *settings, const char *value)
{
	for (uint64_t level = REC_TRACE; level <= REC_ERROR; level++) {
		settings->choices.level = level;
		if (is_word(value, level_name(level)) ||
		    (level == REC_WARN && is_word(value, "warning")))
			return NULL;
	}
	return "trace, debug, info, warn or error";
}

static const char *parse_sample(struct settings *settings, const char *value)
{
	struct choices *choices = &settings->choices;
	const char *colon = strrchr(value, ':');

	choices->sampled[0] = '\0';
	if ((colon && !copy_trimmed(choices->sampled, value, colon)) ||
	    !parse_count(colon ? colon + 1 : value, &choices->sample) ||
	    choices->sample > SAMPLE_MAX)
		return "a number from 1 to 1000000000, or a span's name and one, as in request:100";
	if (choices->sample == 1)
		choices->sampled[0] = '\0';
	return NULL;
}

static const char *parse_flushers(struct settings *settings, const char *value)
{
	if (is_word(value, "auto"))
		settings->flushers = 0;
	else if (!parse_count(value, &settings->flushers) || settings->flushers > FLUSHERS_MAX)
		return "auto, or a number from 1 to 32";
	return NULL;
}

static const char *parse_rotate(struct settings *settings, const char *value)
{
	const char *comma = strchrnul(value, ',');
	char size[CHOICE_NAME_MAX];

	if (is_word(value, "off")) {
		settings->rotate_size = settings->rotate_count = 0;
		return NULL;
	}
	settings->rotate_count = ROTATE_COUNT_DEFAULT;
	if (copy_trimmed(size, value, comma) && parse_size(size, &settings->rotate_size) &&
	    settings->rotate_size >= ROTATE_SIZE_MIN && settings->rotate_size <= ROTATE_SIZE_MAX &&
	    (!*comma || parse_count(comma + 1, &settings->rotate_count)) &&
	    settings->rotate_count <= ROTATE_COUNT_MAX)
		return NULL;
	return "off, or a size from 64K to 1024G and perhaps a number of files from 1 to 10000, "
	       "as in 100M,5";
}

static const char *parse_children(struct settings *settings, const char *value)
{
	return parse_switch(&settings->children, value);
}

static const char *parse_retain(struct settings *settings, const char *value)
{
	settings->has_retain = true;
	settings->retain = RETAIN_ALL;
	if (is_word(value, "all") || parse_size(value, &settings->retain))
		return NULL;
	return "all to keep everything, 0 to keep nothing, or a size such as 500M";
}

static const char *parse_keep(struct settings *settings, const char *value)
{
	if (parse_size(value, &settings->keep) && settings->keep >= KEEP_SIZE_MIN &&
	    settings->keep <= KEEP_SIZE_MAX)
		return NULL;
	return "a size from 64K to 16G, such as 64M";
}

static const char *parse_trigger(struct settings *settings, const char *value)
{
	return triggers_parse(&settings->triggers, value);
}

// clang-format off
#define SETTING(member, variable, argument, help, ...) \
	{ #member, variable, argument, help, offsetof(struct rec_options, member), parse_##member, \
	  __VA_ARGS__ }
// clang-format on

const struct setting setting_table[] = {
	SETTING(output, "REC_OUTPUT", "PATH",
		"the trace; %p is the pid, %t the start time (default " DEFAULT_TRACE ")"),
	SETTING(clock, "REC_CLOCK", "auto|monotonic|logical",
		"the processor's counter if it can be trusted, the kernel's clock, or none"),
	SETTING(full, "REC_FULL", "drop|wait", "on a full ring, count the loss or lose nothing"),
	SETTING(ring, "REC_RING", "SIZE",
		"the most that each thread's ring grows to (default 32M)"),
	SETTING(ring_dir, "REC_RING_DIR", "DIR",
		"where the rings live; a relative path starts beside the trace (default /dev/shm)"),
	SETTING(flushers, "REC_FLUSHERS", "auto|N",
		"threads that compress under load; auto is one for every three cores"),
	SETTING(filter, "REC_FILTER", "RULES|@FILE",
		"what to record, as in 'parse/**,-gc*,-file:lex.c'; the last match wins",
		.changes = true),
	SETTING(mute, "REC_MUTE", "auto|off|DURATION",
		"stop recording hot functions that take less than this; auto is 1us",
		.changes = true),
	SETTING(callers, "REC_CALLERS", NULL, "record where each function was called from"),
	SETTING(level, "REC_LEVEL", "trace|debug|info|warn|error",
		"the lowest level recorded; traced functions are at trace, the default",
		.changes = true),
	SETTING(sample, "REC_SAMPLE", "[NAME:]N",
		"keep one in N outermost spans, or spans named NAME, each with all that it calls",
		.changes = true),
	SETTING(paused, "REC_PAUSED", NULL, "start paused, until `rectrace ctl PID resume`",
		.changes = true),
	SETTING(keep, "REC_KEEP", "SIZE",
		"be a flight recorder: keep only the newest SIZE of compressed trace, in memory"),
	SETTING(trigger, "REC_TRIGGER", "NAME>DURATION",
		"save a snapshot when such a span ends, or with ,open while it hangs; add "
		",before=1s ,after=100ms ,cooldown=10s ,max=10; repeat it for several",
		.changes = true, .separator = ";"),
	SETTING(patch, "REC_PATCH", "on|off",
		"off: never write to the program's code, which makes traced functions slower"),
	SETTING(timing, "REC_TIMING", "all|adaptive",
		"adaptive: record every call, but only estimate the times of hot, tiny functions",
		.changes = true),
	SETTING(sched, "REC_SCHED", NULL,
		"split time into on the processor, sleeping and waiting for a core; count page "
		"faults"),
	SETTING(rotate, "REC_ROTATE", "SIZE[,N]|off",
		"begin a new file at SIZE, and keep the newest N (default 10)"),
	SETTING(children, "REC_CHILDREN", "on|off", "off: only the run's first process records"),
	SETTING(retain, "REC_RETAIN", "SIZE|all",
		"the most that ended descendants and earlier runs leave on disk (default all, or "
		"SIZE times N of REC_ROTATE)"),
};
const size_t setting_count = ARRAY_SIZE(setting_table);

const struct setting *setting_find(const char *name)
{
	for (size_t i = 0; i < setting_count; i++)
		if (!strcmp(setting_table[i].name, name))
			return &setting_table[i];
	return NULL;
}

// Whether one letter added, dropped or replaced, or two swapped, turns @a into @b.
static bool is_one_slip(struct text a, struct text b)
{
	while (a.size && b.size && *a.data == *b.data) {
		a = (struct text){ a.data + 1, a.size - 1 };
		b = (struct text){ b.data + 1, b.size - 1 };
	}
	while (a.size && b.size && a.data[a.size - 1] == b.data[b.size - 1]) {
		a.size--;
		b.size--;
	}
	return max_u64(a.size, b.size) == 1 ||
	       (a.size == 2 && b.size == 2 && a.data[0] == b.data[1] && a.data[1] == b.data[0]);
}

bool settings_find_slip(const char *entry, char problem[PROBLEM_MAX])
{
	struct text name = { entry, strcspn(entry, "=") };

	for (size_t i = 0; !strncmp(entry, "REC_", strlen("REC_")) && i < setting_count; i++) {
		if (!is_one_slip(name, text_of(setting_table[i].variable)))
			continue;
		snprintf(problem, PROBLEM_MAX,
			 "%.*s is no setting, and is ignored; did you mean %s?", (int)name.size,
			 name.data, setting_table[i].variable);
		return true;
	}
	return false;
}

void settings_init(struct settings *settings)
{
	*settings = (struct settings){ .output = DEFAULT_TRACE,
				       .ring_size = RING_SIZE_DEFAULT,
				       .patch = true,
				       .children = true,
				       .choices = DEFAULT_CHOICES };
}

void settings_deinit(struct settings *settings)
{
	buffer_deinit(&settings->filter);
}

bool settings_apply(struct settings *settings, const struct setting *setting, const char *label,
		    const char *value, char problem[PROBLEM_MAX])
{
	const char *expected = setting->parse(settings, value);

	if (expected)
		snprintf(problem, PROBLEM_MAX, "%s is \"%.100s\", but must be %s", label, value,
			 expected);
	return !expected;
}
