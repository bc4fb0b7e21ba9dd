#include "plan/imports.h"

// The library times an import by replacing its return address. These cannot bear that.
static const char *const left_out[] = {
	// They return twice, or switch stacks.
	"setjmp",
	"_setjmp",
	"sigsetjmp",
	"__sigsetjmp",
	"longjmp",
	"_longjmp",
	"siglongjmp",
	"__longjmp_chk",
	"__libc_longjmp",
	"__libc_siglongjmp",
	"vfork",
	"__vfork",
	"clone",
	"__clone",
	"getcontext",
	"setcontext",
	"swapcontext",
	"*_fcontext",
	"__morestack*",
	"__libc_start_main",
	// They look at their caller.
	"dlopen",
	"dlmopen",
	"dlsym",
	"dlvsym",
	"dl_iterate_phdr",
	"_dl_*",
	"backtrace",
	"__backtrace",
	"_Unwind_*",
	"unw_*",
	"_Ux86_64_*",
	"_ULx86_64_*",
	// The runtime calls them while the library may be unable to record.
	"__tls_get_addr",
	"__cxa_finalize",
	// Hooks and sanitizers.
	"mcount",
	"_mcount",
	"__fentry__",
	"__return__",
	"__cyg_profile_*",
	"__sanitizer_*",
	"__asan_*",
	"__dfsan_*",
	"__hwasan_*",
	"__lsan_*",
	"__msan_*",
	"__tsan_*",
	"__ubsan_*",
	// librec's own.
	"rec_*_",
	"rec_*_named",
	"rec_flush",
	"rec_link",
	"rec_link_create",
	"rec_recording",
	"rec_set",
	"rec_snapshot",
	"rec_start",
	"rec_stop",
	"rec_task_*",
	"rec_thread_name",
	"rec_unlink",
	"span_attr_named",
	"span_enter",
	"span_enter_named",
	"span_exit",
	"span_traceparent",
};

// @pattern has at most one star, which stands for anything.
static bool matches(const char *pattern, struct text name)
{
	size_t before = strcspn(pattern, "*");

	if (!pattern[before])
		return text_equal(name, text_of(pattern));

	const char *end = pattern + before + 1;
	size_t after = strlen(end);

	return name.size >= before + after && !memcmp(name.data, pattern, before) &&
	       !memcmp(name.data + name.size - after, end, after);
}

static bool is_left_out(struct text name)
{
	for (size_t i = 0; i < ARRAY_SIZE(left_out); i++)
		if (matches(left_out[i], name))
			return true;
	return false;
}

// The import whose address @relocation stores in a slot, or an empty text.
static struct text import_of(const struct binary *binary, const Elf64_Rela *relocation)
{
	uint64_t type = ELF64_R_TYPE(relocation->r_info);
	Elf64_Sym symbol;

	if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
	    !table_get(binary->symbols, ELF64_R_SYM(relocation->r_info), &symbol, sizeof(symbol)) ||
	    symbol.st_shndx != SHN_UNDEF)
		return (struct text){ 0 };
	return binary_name_at(binary->strings, symbol.st_name);
}

bool imports_show_hooks(const struct binary *binary)
{
	Elf64_Rela relocation;

	for (size_t i = 0; binary_relocation(binary, i, &relocation); i++) {
		struct text name = import_of(binary, &relocation);

		if (text_equal(name, text_of("rec_module_open_")) ||
		    text_equal(name, text_of("rec_module_open2_")))
			return true;
	}
	return false;
}

static bool goes_through_slot(const struct survey *survey, const struct op *op)
{
	if (!(op->traits & TRAIT_ACCESSES))
		return false;
	// The linker's stubs have no frames that are known.
	if (op->kind == OP_JUMP_INDIRECT)
		return op->frame == FRAME_NONE || !survey_part_of(survey, op)->entry;
	return op->kind == OP_CALL_INDIRECT;
}

GHashTable *imports_mark(struct survey *survey)
{
	GHashTable *slots = g_hash_table_new(NULL, NULL);
	Elf64_Rela relocation;

	for (size_t i = 0; binary_relocation(&survey->binary, i, &relocation); i++) {
		struct text name = import_of(&survey->binary, &relocation);

		if (name.size && !is_left_out(name) && relocation.r_offset)
			g_hash_table_add(slots, GSIZE_TO_POINTER(relocation.r_offset));
	}
	for (struct op *op = survey->ops; op < survey->ops + survey->op_count; op++)
		if (goes_through_slot(survey, op) &&
		    g_hash_table_contains(slots, GUINT_TO_POINTER(op->target)))
			op->roles |= ROLE_IMPORT;
	return slots;
}
