#include "cc/naked.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include "common/base/file.h"
#include "common/elf/symtab.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define OP_NOP 0x90
#define PROLOGUE_MAX 32

// An executable segment.
struct code {
	struct text bytes;
	uint64_t address;
};

static struct cursor code_at(const struct code *code, uint64_t address)
{
	uint64_t offset = address - code->address;

	return cursor_of(text_slice(code->bytes, offset, code->bytes.size - offset));
}

static uint64_t address_of(const struct code *code, const struct cursor *cur)
{
	return code->address + code->bytes.size - cur->left;
}

static bool skip(struct cursor *cur, const char *bytes)
{
	size_t size = strlen(bytes);

	return size <= cur->left && !memcmp(cur->at, bytes, size) && cursor_take(cur, size).size;
}

static uint64_t take_number(struct cursor *cur)
{
	int32_t number = 0;

	table_get(cursor_take(cur, sizeof(number)), 0, &number, sizeof(number));
	return (uint64_t)number;
}

static uint64_t take_relative(const struct code *code, struct cursor *cur)
{
	uint64_t distance = take_number(cur);

	return address_of(code, cur) + distance;
}

// In any of the lengths that Clang writes.
static bool skip_nop(struct cursor *cur)
{
	struct cursor next = *cur;

	while (skip(&next, "\x66") || skip(&next, "\x2e"))
		;
	if (skip(&next, "\x0f\x1f")) {
		uint8_t modrm = next.left ? (uint8_t)*next.at : 0;

		cursor_take(&next, 1u + (modrm & 4 ? 1 : 0) + (modrm & 0x80 ? 4 : modrm >> 6));
	} else if (!skip(&next, "\x90")) {
		return false;
	}
	*cur = next;
	return !next.failed;
}

// A call of librec/sources/stubs/x86_64_portable.S, which begins by comparing a variable.
static bool take_hook_call(const struct code *code, struct cursor *cur)
{
	skip(cur, "\x67"); // pads a call that the linker has made direct
	if (!skip(cur, "\xe8"))
		return false;

	struct cursor hook = code_at(code, take_relative(code, cur));

	skip(&hook, ENDBR64);
	return !cur->failed && skip(&hook, "\x48\x83\x3d");
}

// Return: how many bytes at @address call the hook as the first thing that a function does, or 0.
// Any function that is not naked aligns the stack first.
static size_t prologue_size(const struct code *code, const struct symtab *symtab, uint64_t address)
{
	struct cursor cur = code_at(code, address);
	uint64_t function = 0;

	if (!skip(&cur, "\x48\x8b\x75\x08") && !skip(&cur, "\x48\x8b\x74\x24\x08")) // into %rsi
		return 0;
	if (skip(&cur, "\x48\x8d\x3d")) { // lea function(%rip), %rdi
		function = take_relative(code, &cur);
	} else if (skip(&cur, "\xbf") || skip(&cur, "\x48\xc7\xc7")) { // mov $function, %edi
		function = take_number(&cur);
	} else if (skip(&cur, "\x48\x8b\x3d")) { // mov function@GOTPCREL(%rip), %rdi
		const struct symbol *symbol = symtab_find(symtab, address);

		function = symbol ? symbol->address : 0;
		take_number(&cur);
	}

	struct cursor entry = code_at(code, function);

	skip(&entry, ENDBR64);
	while (skip_nop(&entry)) // from -fpatchable-function-entry
		;
	if (address_of(code, &entry) != address || !take_hook_call(code, &cur))
		return 0;
	return address_of(code, &cur) - address;
}

static bool write_nops(const char *path, uint64_t offset, size_t size)
{
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
	char nops[PROLOGUE_MAX];

	memset(nops, OP_NOP, sizeof(nops));
	return fd >= 0 && pwrite(fd, nops, size, (off_t)offset) == (ssize_t)size;
}

static bool mend_segment(const char *path, const struct elf_file *elf, const struct symtab *symtab,
			 const Elf64_Phdr *segment)
{
	struct code code = { text_slice(elf->bytes, segment->p_offset, segment->p_filesz),
			     segment->p_vaddr };

	for (size_t at = 0; at < code.bytes.size; at++) {
		size_t size = code.bytes.data[at] == 0x48
				      ? prologue_size(&code, symtab, code.address + at)
				      : 0;

		if (size && !write_nops(path, segment->p_offset + at, size))
			return false;
	}
	return true;
}

bool naked_functions_mend(const char *path)
{
	g_autoptr(GMappedFile) file = g_file_test(path, G_FILE_TEST_IS_REGULAR)
					      ? g_mapped_file_new(path, false, NULL)
					      : NULL;
	struct elf_file elf;
	struct symtab symtab;
	Elf64_Phdr segment;
	Elf64_Ehdr head;
	bool done = true;

	if (!file ||
	    !elf_file_init(&elf, (struct text){ g_mapped_file_get_contents(file),
						g_mapped_file_get_length(file) }) ||
	    !table_get(elf.bytes, 0, &head, sizeof(head)) || head.e_machine != EM_X86_64)
		return true;
	symtab_init(&symtab, &elf);
	for (size_t i = 0; done && table_get(elf.segments, i, &segment, sizeof(segment)); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
			done = mend_segment(path, &elf, &symtab, &segment);
	symtab_deinit(&symtab);
	return done;
}
