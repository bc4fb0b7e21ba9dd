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
