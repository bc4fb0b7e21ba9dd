#include "common/output/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

int stem_size(const char *name)
{
	size_t size = strlen(name), suffix = strlen(TRACE_SUFFIX);

	return (int)(size > suffix && !strcmp(name + size - suffix, TRACE_SUFFIX) ? size - suffix
										  : size);
}

bool output_path_names_descendant(const char *first, const char *candidate)
{
	int stem = stem_size(first), own = stem_size(candidate);

	return own > stem + 1 && candidate[own] && !strncmp(first, candidate, (size_t)stem) &&
	       candidate[stem] == '.' && !strstr(candidate + stem, SNAPSHOT_INFIX);
}

bool rotated_path(char path[PATH_MAX], const char *trace, uint64_t number)
{
	return snprintf(path, PATH_MAX, "%.*s" ROTATED_INFIX "%" PRIu64 TRACE_SUFFIX,
			stem_size(trace), trace, number) < PATH_MAX;
}

bool rotated_draft_path(char path[PATH_MAX], const char *trace)
{
	return snprintf(path, PATH_MAX, "%.*s" ROTATED_INFIX "0.part", stem_size(trace), trace) <
	       PATH_MAX;
}

uint64_t rotated_number(const char *name)
{
	size_t end = (size_t)stem_size(name), digits = end, infix = strlen(ROTATED_INFIX);

	while (digits && name[digits - 1] >= '0' && name[digits - 1] <= '9')
		digits--;
	if (!name[end] || digits < infix ||
	    strncmp(name + digits - infix, ROTATED_INFIX, infix) != 0)
		return 0;
	return strtoull(name + digits, NULL, 10);
}

bool is_rotated_from(const char *trace, const char *candidate)
{
	uint64_t number = rotated_number(candidate);
	char path[PATH_MAX];

	return number && rotated_path(path, trace, number) && !strcmp(path, candidate);
}

// Moves @at past @prefix and a number in this @base, if they are there.
static bool take_number(const char **at, const char *prefix, int base, uint64_t *number)
{
	size_t size = strlen(prefix);

	if (strncmp(*at, prefix, size) != 0 ||
	    !strspn(*at + size, base == 16 ? "0123456789abcdef" : "123456789"))
		return false;
	*number = strtoull(*at + size, (char **)at, base);
	return true;
}

bool name_parts_read(struct name_parts *parts, const char *first, const char *name)
{
	size_t stem = (size_t)stem_size(first);

	*parts = (struct name_parts){ 0 };
	if (strncmp(name, first, stem) != 0)
		return false;

	const char *at = name + stem;

	parts->is_finished = take_number(&at, FINISHED_INFIX, 16, &parts->run);
	parts->is_aside = parts->is_finished || take_number(&at, UNFINISHED_INFIX, 16, &parts->run);
	if (take_number(&at, ".", 10, &parts->pid))
		take_number(&at, "-", 10, &(uint64_t){ 0 });
	if (!take_number(&at, ROTATED_INFIX, 10, &parts->rotated))
		take_number(&at, SNAPSHOT_INFIX, 10, &parts->snapshot);
	return at > name + stem && !strcmp(at, TRACE_SUFFIX);
}
