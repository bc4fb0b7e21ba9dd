// The input is the value of every setting or, after an @, the content of a filter's file. What
// follows its first zero byte is a name for the filter to match.
#include "common/config/settings.h"

#include <stdio.h>

#include "common/config/filter.h"
#include "support.h"

static void check_filter(struct text rules, struct text name)
{
	uint32_t rank = filter_default_rank(rules);

	for (struct rule rule = { 0 }; filter_next(rules, &rule); rank = rule.rank) {
		REQUIRE(rule.glob.size && rule.rank - rank <= 1);
		require_readable(rule.glob);
		if (glob_match(rule.glob, name) && name.size)
			REQUIRE(glob_match_path(rule.glob, name));
	}
}

static void apply(const struct setting *setting, const char *value, struct text name)
{
	char problem[PROBLEM_MAX] = "";
	struct settings settings;

	settings_init(&settings);
	if (settings_apply(&settings, setting, setting->variable, value, problem)) {
		REQUIRE(settings.ring_size >= RING_SIZE_MIN && settings.ring_size <= RING_SIZE_MAX);
		REQUIRE(!settings.keep ||
			(settings.keep >= KEEP_SIZE_MIN && settings.keep <= KEEP_SIZE_MAX));
		REQUIRE(settings.flushers <= FLUSHERS_MAX);
		REQUIRE(settings.choices.level >= 1 && settings.choices.level <= 5);
		REQUIRE(settings.choices.sample >= 1 && settings.choices.sample <= SAMPLE_MAX);
		REQUIRE(memchr(settings.output, 0, PATH_MAX) &&
			memchr(settings.ring_dir, 0, PATH_MAX));
		REQUIRE(memchr(settings.choices.sampled, 0, CHOICE_NAME_MAX));
		REQUIRE(settings.triggers.count <= TRIGGERS_MAX);
		for (size_t i = 0; i < settings.triggers.count; i++)
			REQUIRE(memchr(settings.triggers.items[i].name, 0, CHOICE_NAME_MAX));
		check_filter(buffer_text(&settings.filter), name);
	} else {
		REQUIRE(strstr(problem, setting->variable));
	}
	settings_deinit(&settings);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *value = strndup((const char *)data, size), file[64];
	size_t name_at = min_u64(strlen(value) + 1, size);
	struct text name = { (const char *)data + name_at, size - name_at };

	// The input must not choose which file is opened.
	if (value[0] == '@') {
		(void)snprintf(file, sizeof(file), "@%s", scratch_fill(text_of(value + 1))->path);
		apply(setting_find("filter"), file, name);
	} else {
		for (size_t i = 0; i < setting_count; i++)
			apply(&setting_table[i], value, name);
	}
	free(value);
	return 0;
}
