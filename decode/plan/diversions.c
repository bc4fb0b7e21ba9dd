#include "plan/diversions.h"

#include "base/each.h"

static const struct diversion {
	const char *name;
	enum plan_site_kind kind;
} diversions[] = {
	{ "siglongjmp", PLAN_DIVERT_LONGJMP },
	{ "longjmp", PLAN_DIVERT_LONGJMP },
	{ "_longjmp", PLAN_DIVERT_LONGJMP },
	{ "__longjmp_chk", PLAN_DIVERT_LONGJMP },
	{ "vfork", PLAN_DIVERT_VFORK },
	{ "backtrace", PLAN_DIVERT_BACKTRACE },
	{ "dlsym", PLAN_DIVERT_LOOKUP },
	{ "dlvsym", PLAN_DIVERT_LOOKUP },
	{ "dlopen", PLAN_DIVERT_LOAD },
	{ "dlmopen", PLAN_DIVERT_LOAD },
	{ "_dl_debug_state", PLAN_DIVERT_LOADER },
	{ "execve", PLAN_DIVERT_EXECVE },
	{ "execveat", PLAN_DIVERT_EXECVEAT },
	{ "fexecve", PLAN_DIVERT_FEXECVE },
};

// Goes through the exported functions that are to be diverted. A name may have several versions.
struct search {
	const struct survey *survey;
	struct text symbols;
	size_t index;
	const struct diversion *diversion;
	struct part *part; // that begins with it, or NULL
};

static struct search search_of(const struct survey *survey)
{
	return (struct search){ survey, binary_section(&survey->binary, ".dynsym").bytes };
}

static bool search_next(struct search *search)
{
	Elf64_Sym symbol;

	while (table_get(search->symbols, search->index++, &symbol, sizeof(symbol))) {
		struct text name = binary_name_at(search->survey->binary.strings, symbol.st_name);

		for (size_t i = 0; i < ARRAY_SIZE(diversions) && symbol.st_shndx != SHN_UNDEF;
		     i++) {
			if (!text_equal(name, text_of(diversions[i].name)))
				continue;

			struct part *part = survey_part_at(search->survey, symbol.st_value);
			bool begins = part && part->entry && part->start == symbol.st_value &&
				      ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;

			search->diversion = &diversions[i];
			search->part = begins ? part : NULL;
			return true;
		}
	}
	return false;
}

void diversions_find(struct survey *survey)
{
	for (struct search search = search_of(survey); search_next(&search);)
		if (search.part)
			search.part->diversion = search.diversion->kind;
}

static struct op *entry_of(const struct survey *survey, const struct part *part)
{
	return op_past_endbr(&survey->ops[part->first]);
}

static bool loops_to_start(const struct survey *survey, const struct part *part)
{
	EACH_OP (op, survey, part)
		if (op_is_direct_jump(op) && op->target >= part->start &&
		    op->target <= entry_of(survey, part)->address)
			return true;
	return false;
}

void diversions_mark(struct survey *survey)
{
	EACH_ELEMENT (struct part, part, survey->parts) {
		if (!part->diversion || loops_to_start(survey, part))
			continue;
		entry_of(survey, part)->roles |= ROLE_DIVERT;
		entry_of(survey, part)->ways |= WAY_FIXED;
	}
}

static void put_string(struct buffer *buffer, const char *string)
{
	buffer_put(buffer, string, strlen(string));
}

void diversions_check(const struct survey *survey, struct buffer *refusal)
{
	const unsigned done = ROLE_DIVERT | ROLE_FIRST;
	bool failed[ARRAY_SIZE(diversions)] = { false };
	struct search search = search_of(survey);

	if (!search.symbols.size)
		put_string(refusal, "it has no section of dynamic symbols");
	while (search_next(&search))
		if (!search.part || (entry_of(survey, search.part)->roles & done) != done)
			failed[search.diversion - diversions] = true;
	for (size_t i = 0; i < ARRAY_SIZE(diversions); i++) {
		if (!failed[i])
			continue;
		put_string(refusal, refusal->size ? ", " : "there is no room for a jump in ");
		put_string(refusal, diversions[i].name);
	}
}
