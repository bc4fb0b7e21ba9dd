#include "cc/command_line.h"

#include LIBIBERTY_MAIN_H

#define LIST(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool takes_value(const char *option)
{
	return g_strv_contains(LIST("-o", "-x", "-I", "-L", "-D", "-U", "-B", "-T", "-u", "-e",
				    "-z", "-A", "-MF", "-MT", "-MQ", "-MJ", "-include",
				    "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter",
				    "-isysroot", "-iprefix", "-iwithprefix", "-imultilib",
				    "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang",
				    "-mllvm", "-target", "--param", "--sysroot", "-aux-info",
				    "-dumpbase", "-dumpbase-ext", "-dumpdir", "-specs", "-wrapper"),
			       option);
}

static bool is_header(const char *path, const char *language)
{
	const char *suffix = strrchr(path, '.');

	if (strcmp(language, "none") != 0)
		return g_str_has_suffix(language, "-header");
	return suffix &&
	       g_strv_contains(LIST(".h", ".hh", ".H", ".hp", ".hxx", ".hpp", ".h++", ".tcc"),
			       suffix);
}

static bool passes_icf(const char *option, const char *value)
{
	if (g_str_has_prefix(option, "-Wl,"))
		return g_regex_match_simple(",--?icf([=,]|$)", option, 0, 0);
	return !strcmp(option, "-Xlinker") && g_regex_match_simple("^--?icf(=|$)", value, 0, 0);
}

static void take_option(struct command_line *line, const char *option, const char *value)
{
	g_ptr_array_add(line->options, g_strdup(strcmp(option, "-Xclang") ? option : value));
	line->has_icf |= passes_icf(option, value);
	if (g_strv_contains(LIST("-E", "-M", "-MM", "--preprocess"), option))
		line->compiles = line->links = false;
	// After -r, the last link brings in the library.
	if (g_strv_contains(LIST("-c", "-S", "-r", "-fsyntax-only", "--compile", "--assemble",
				 "--precompile", "--analyze"),
			    option))
		line->links = false;
	line->is_static |= g_strv_contains(LIST("-static", "--static", "-static-pie"), option);
	line->static_runtime |= line->is_static || g_str_has_prefix(option, "-static-lib");
	if (g_strv_contains(LIST("-m16", "-m32", "-mx32", "-m64"), option) ||
	    g_str_has_prefix(option, "--target="))
		g_ptr_array_add(line->target, g_strdup(option));
	if (g_str_has_prefix(option, "-o") && !g_str_has_prefix(option, "-obj")) {
		g_free(line->output);
		line->output = g_strdup(option[2] ? option + 2 : value);
	}
	if (!strcmp(option, "-target"))
		g_ptr_array_add(line->target, g_strconcat("--target=", value, NULL));
}

void command_line_init(struct command_line *line, char *const *arguments)
{
	int count = (int)g_strv_length((char **)arguments);
	char **copy = dupargv(arguments), **words = copy;
	const char *language = "none";
	bool only_headers = true;

	*line = (struct command_line){ .compiles = true,
				       .links = true,
				       .output = g_strdup("a.out") };
	line->options = g_ptr_array_new_with_free_func(g_free);
	line->target = g_ptr_array_new_with_free_func(g_free);
	expandargv(&count, &words); // @FILE
	for (int i = 1; i < count; i++) {
		const char *word = words[i];
		const char *value = takes_value(word) && i + 1 < count ? words[++i] : "";

		if (g_str_has_prefix(word, "-x"))
			language = word[2] ? word + 2 : value;
		if (word[0] != '-' || !word[1] || g_str_has_prefix(word, "-l")) {
			line->has_input = true;
			line->has_code |=
				strcmp(language, "assembler") != 0 && !g_str_has_suffix(word, ".s");
			only_headers &= word[0] != '-' && is_header(word, language);
		} else {
			take_option(line, word, value);
		}
	}
	line->has_code |= !line->has_input;
	line->links &= !line->has_input || !only_headers;
	if (words != copy)
		freeargv(words);
	freeargv(copy);
}

void command_line_deinit(struct command_line *line)
{
	g_free(line->output);
	g_ptr_array_unref(line->options);
	g_ptr_array_unref(line->target);
}

const char *command_line_find(const struct command_line *line, const char *pattern)
{
	for (unsigned i = line->options->len; i--;)
		if (g_pattern_match_simple(pattern, line->options->pdata[i]))
			return line->options->pdata[i];
	return NULL;
}
