// The input is an ELF file, of which we ask all that the hooks do. Any other is a mangled name.
#include "code/lines.h"
#include "common/elf/mangling.h"
#include "policy/demangle.h"
#include "support.h"

#define SYMBOLS_MAX 200

static void demangle(struct text symbol)
{
	AUTO_BUFFER struct buffer name = { 0 };
	AUTO_BUFFER struct buffer room = { 0 };

	require_readable(symbol);
	require_readable(mangling_simplify(symbol, &room));
	if (demangle_short(&name, symbol))
		require_readable(buffer_text(&name));
}

static void read_symbols(const struct elf_file *elf)
{
	struct lines lines = { 0 };
	struct symtab symtab;

	symtab_init(&symtab, elf);
	for (size_t i = 0; i < min_u64(symtab.count, SYMBOLS_MAX); i++) {
		const struct symbol *symbol = &symtab.symbols[i];
		const struct symbol *found = symtab_find(&symtab, symbol->address);

		REQUIRE(found && found->address == symbol->address);
		REQUIRE(symtab_origin(&symtab, symbol));
		symtab_find_global(&symtab, symtab_name(&symtab, symbol));
		demangle(symtab_name(&symtab, symbol));
		require_readable(symtab_unit(&symtab, symbol));
		require_readable(lines_file(&lines, elf, &symtab, symbol));
	}
	lines_deinit(&lines);
	symtab_deinit(&symtab);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct text bytes = { (const char *)data, size };
	Elf64_Rela relocation;
	Elf64_Phdr segment;
	struct elf_file elf;

	if (!elf_file_init(&elf, bytes))
		demangle(bytes);
	require_readable(elf_file_build_id(&elf));
	for (size_t i = 0; table_get(elf.segments, i, &segment, sizeof(segment)); i++)
		if (segment.p_type == PT_NOTE)
			require_readable(elf_notes_build_id(
				text_slice(bytes, segment.p_offset, segment.p_filesz), &segment));
	if (table_get(elf_file_section(&elf, ".rela.plt", NULL), 0, &relocation,
		      sizeof(relocation)))
		require_readable(elf_file_import(&elf, relocation.r_offset));
	read_symbols(&elf);
	return 0;
}
