#include "lifecycle/configure.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "recording/message.h"

// An empty variable counts as unset.
static const char *variable(const char *name)
{
	const char *value = secure_getenv(name);

	return value && *value ? value : NULL;
}

void configure_warn_of_slips(void)
{
	char problem[PROBLEM_MAX];

	for (char **entry = environ; entry && *entry && !getauxval(AT_SECURE); entry++)
		if (settings_find_slip(*entry, problem))
			message("%s", problem);
}

bool configure_is_wanted(void)
{
	return variable("REC_OUTPUT");
}

bool configure_is_left_out(void)
{
	static struct settings settings;
	static struct output_path target;
	const struct setting *setting = setting_find("children");
	const char *value = variable(setting->variable), *run = variable(RUN_VARIABLE);
	const char *output = variable("REC_OUTPUT");

	return value && run && output && !setting->parse(&settings, value) && !settings.children &&
	       output_path_parse(&target, run, output) && output_path_is_anothers(&target);
}

bool configure_allows_patching(void)
{
	static struct settings settings = { .patch = true };
	const struct setting *setting = setting_find("patch");
	const char *value = variable(setting->variable), *preload = variable("LD_PRELOAD");
	char problem[PROBLEM_MAX];

	// A bad value is explained once, by configure() if that is to come.
	if (value && !settings_apply(&settings, setting, setting->variable, value, problem) &&
	    !configure_is_wanted())
		message("%s; taking it as off", problem);
	// Valgrind would go on running its translation of the patched code.
	return settings.patch && !(preload && strstr(preload, "vgpreload"));
}

void configure_warn_if_idle(void)
{
	const char *name = variable("REC_TRIGGER") ? "REC_TRIGGER" : "REC_KEEP";

	if (variable(name) && !configure_is_wanted())
		message("%s is set but REC_OUTPUT is not, so nothing is recorded unless the "
			"program calls rec_start()",
			name);
}

static const char *option(const struct rec_options *options, const struct setting *setting)
{
	const char *value = NULL;

	if (options && setting->option + sizeof(value) <= options->size)
		memcpy(&value, (const char *)options + setting->option, sizeof(value));
	return value && *value ? value : NULL;
}

int configure(const struct rec_options *options, struct settings *settings,
	      struct output_path *target)
{
	const char *run = configure_is_wanted() ? variable(RUN_VARIABLE) : NULL;
	char problem[PROBLEM_MAX];

	settings_deinit(settings);
	settings_init(settings);
	if (options && !sized_struct_is_known(options, options->size, sizeof(*options))) {
		message("rec_start: set options.size to sizeof(options), and use no option that is "
			"newer than this library; not recording");
		return -EINVAL;
	}
	for (const struct setting *row = setting_table; row < setting_table + setting_count;
	     row++) {
		const char *value = variable(row->variable), *label = row->variable;

		if (!value) {
			value = option(options, row);
			label = row->name;
		}
		if (value && !settings_apply(settings, row, label, value, problem)) {
			message("%s%s; not recording", label == row->name ? "the option " : "",
				problem);
			return -EINVAL;
		}
	}
	if (settings->triggers.count && settings->clock == CLOCK_CHOICE_LOGICAL) {
		message("REC_TRIGGER needs times, which REC_CLOCK=logical does not give; not "
			"recording");
		return -EINVAL;
	}
	if (settings->triggers.count && !settings->keep)
		settings->keep = KEEP_SIZE_DEFAULT;
	if (run && output_path_parse(target, run, settings->output))
		return 0;
	int err = output_path_init(target, settings->output, getpid());

	if (err)
		message("cannot write %s: %s; not recording", settings->output,
			err == -EPERM ? "it is another user's symbolic link"
				      : strerrordesc_np(-err));
	return err;
}

const struct rec_backend *configure_backend(const struct rec_options *options)
{
	return options && options->size > offsetof(struct rec_options, backend) ? options->backend
										: NULL;
}

void configure_pass_on(const struct output_path *target, uint64_t trace_id, bool may_add)
{
	// Not static storage: the environment may outlive a plug-in that holds this library.
	static char *entry;
	const size_t prefix = strlen(RUN_VARIABLE "=");
	struct output_path passed = *target;
	bool is_new = !entry;

	if (!configure_is_wanted() || (is_new && !may_add && !variable(RUN_VARIABLE)))
		return;
	if (is_new && !(entry = pages_alloc(prefix + OUTPUT_PATH_TEXT_MAX)))
		return;
	passed.parent = trace_id;
	memcpy(entry, RUN_VARIABLE "=", prefix + 1);
	output_path_format(&passed, entry + prefix);
	if (is_new)
		putenv(entry);
}
