#include "plan/diversions.h"

#include "base/each.h"

#define VERSION_IS_OLD 0x8000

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
	{ "pthread_mutex_init", PLAN_DIVERT_MUTEX_INIT },
	{ "pthread_mutex_lock", PLAN_DIVERT_MUTEX_LOCK },
	{ "pthread_mutex_trylock", PLAN_DIVERT_MUTEX_TRYLOCK },
	{ "pthread_mutex_timedlock", PLAN_DIVERT_MUTEX_TIMEDLOCK },
	{ "pthread_mutex_clocklock", PLAN_DIVERT_MUTEX_CLOCKLOCK },
	{ "pthread_mutex_unlock", PLAN_DIVERT_MUTEX_UNLOCK },
	{ "pthread_cond_wait", PLAN_DIVERT_COND_WAIT },
	{ "pthread_cond_timedwait", PLAN_DIVERT_COND_TIMEDWAIT },
	{ "pthread_cond_clockwait", PLAN_DIVERT_COND_CLOCKWAIT },
	{ "pthread_rwlock_init", PLAN_DIVERT_RWLOCK_INIT },
	{ "pthread_rwlock_rdlock", PLAN_DIVERT_RDLOCK },
	{ "pthread_rwlock_tryrdlock", PLAN_DIVERT_TRYRDLOCK },
	{ "pthread_rwlock_timedrdlock", PLAN_DIVERT_TIMEDRDLOCK },
	{ "pthread_rwlock_clockrdlock", PLAN_DIVERT_CLOCKRDLOCK },
	{ "pthread_rwlock_wrlock", PLAN_DIVERT_WRLOCK },
	{ "pthread_rwlock_trywrlock", PLAN_DIVERT_TRYWRLOCK },
	{ "pthread_rwlock_timedwrlock", PLAN_DIVERT_TIMEDWRLOCK },
	{ "pthread_rwlock_clockwrlock", PLAN_DIVERT_CLOCKWRLOCK },
	{ "pthread_rwlock_unlock", PLAN_DIVERT_RWLOCK_UNLOCK },
};

// Goes through the exported functions that are to be diverted. A name may have several versions.
struct search {
	const struct survey *survey;
	struct text symbols, versions;
	size_t index;
	const struct diversion *diversion;
	struct part *part; // that begins with it, or NULL
};

static struct search search_of(const struct survey *survey)
{
	return (struct search){ survey, binary_section(&survey->binary, ".dynsym").bytes,
				binary_section(&survey->binary, ".gnu.version").bytes };
}

// The old versions of the functions for locks are the same code as today's, or call that.
static bool is_wanted(const struct search *search, const struct diversion *diversion)
{
	Elf64_Versym version = 0;

	table_get(search->versions, search->index - 1, &version, sizeof(version));
	return !plan_diverts_lock(diversion->kind) ||
	       (search->survey->diverts_locks && !(version & VERSION_IS_OLD));
}

static bool search_next(struct search *search)
{
	Elf64_Sym symbol;

	while (table_get(search->symbols, search->index++, &symbol, sizeof(symbol))) {
		struct text name = binary_name_at(search->survey->binary.strings, symbol.st_name);

		for (size_t i = 0; i < ARRAY_SIZE(diversions) && symbol.st_shndx != SHN_UNDEF;
		     i++) {
			if (!text_equal(name, text_of(diversions[i].name)) ||
			    !is_wanted(search, &diversions[i]))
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

void diversions_find(struct survey *survey, bool with_locks)
{
	survey->diverts_locks = with_locks;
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
