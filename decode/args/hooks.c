#include "args/hooks.h"

#define OP_CALL '\xe8'
#define CALL_SIZE 5

uint64_t hooks_find_portable(const struct symtab *symtab)
{
	for (size_t i = 0; i < symtab->count; i++)
		if (text_equal(string_at(symtab->strings, symtab->symbols[i].name),
			       text_of("__wrap___cyg_profile_func_enter")))
			return symtab->symbols[i].address;
	return 0;
}

static struct text code_of(const struct elf_file *elf, const Elf64_Sym *function)
{
	Elf64_Phdr segment;

	for (size_t i = 0; table_get(elf->segments, i, &segment, sizeof(segment)); i++) {
		uint64_t offset = function->st_value - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && offset < segment.p_filesz)
			return text_slice(elf->bytes, segment.p_offset + offset, function->st_size);
	}
	return (struct text){ 0 };
}

// With no symbol for the hook, any function counts. The planner then leaves alone one that begins
// with a call, as GCC's do.
bool hooks_are_late(const struct elf_file *elf, const Elf64_Sym *function, uint64_t portable_hook)
{
	struct text code = code_of(elf, function);
	int32_t distance;

	for (size_t at = 0; portable_hook && at + CALL_SIZE <= code.size; at++) {
		memcpy(&distance, code.data + at + 1, sizeof(distance));
		if (code.data[at] == OP_CALL &&
		    function->st_value + at + CALL_SIZE + (uint64_t)distance == portable_hook)
			return true;
	}
	return !portable_hook;
}
