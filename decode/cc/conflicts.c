#include "cc/conflicts.h"

#include "render/message.h"

static void refuse(const struct command_line *line, const char *pattern, const char *effect)
{
	const char *option = command_line_find(line, pattern);

	if (option)
		fail("cannot trace with %s, which %s; remove that flag", option, effect);
}

// Whether the last option that matches @pattern is @option, and not its negation.
static bool ends_with(const struct command_line *line, const char *pattern, const char *option)
{
	return !g_strcmp0(command_line_find(line, pattern), option);
}

static void undo_split_stack(GStrvBuilder *flags, const struct command_line *line)
{
	if (!ends_with(line, "-f*split-stack", "-fsplit-stack"))
		return;
	// A hook would overrun a segment, and calls are matched by their places on one stack.
	warn_user("-fsplit-stack is switched off, because tracing needs whole stacks; deep "
		  "recursion may need a larger `ulimit -s`");
	g_strv_builder_add(flags, "-fno-split-stack");
	// Clang still links libgcc's part of it, which comes too late to ask for this wrapper.
	if (line->links)
		g_strv_builder_add(flags, "-Wl,-u,__wrap___gcc_personality_v0");
}

// GNU ld rejects even --icf=none. Under the others, a file of options may hide an --icf.
static bool linker_may_fold(const struct command_line *line)
{
	static const char *const folding[] = { "-fuse-ld=gold", "-fuse-ld=lld", "-fuse-ld=mold",
					       NULL };
	const char *linker = command_line_find(line, "-fuse-ld=*");

	return line->has_icf || (linker && g_strv_contains(folding, linker));
}

void conflicts_resolve(GStrvBuilder *flags, const struct command_line *line, bool is_clang)
{
	if (is_clang) {
		refuse(line, "-pg", "puts gprof's hook in the place of librec's under Clang");
		refuse(line, "-fmerge-functions", "runs one function under another's name");
	} else {
		refuse(line, "-mfentry-name=*", "puts another hook in the place of librec's");
		if (ends_with(line, "-m*nop-mcount", "-mnop-mcount"))
			g_strv_builder_add(flags, "-mno-nop-mcount");
	}
	undo_split_stack(flags, line);
	if (line->links && linker_may_fold(line))
		g_strv_builder_add(flags, "-Wl,--icf=none");
}

// A block is known by a direct call of its hook, and that model calls through a register.
void conflicts_warn_of_lines(const struct command_line *line, const char *macros)
{
	if (strstr(macros, "#define __x86_64__ ") &&
	    ends_with(line, "-mcmodel=*", "-mcmodel=large"))
		warn_user("--lines records no lines under -mcmodel=large, only calls; try "
			  "-mcmodel=medium");
}
