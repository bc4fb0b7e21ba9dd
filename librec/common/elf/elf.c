#include "common/elf/elf.h"

bool table_get(struct text table, uint64_t index, void *item, size_t item_size)
{
	if (index >= table.size / item_size)
		return false;
	memcpy(item, table.data + index * item_size, item_size);
	return true;
}

struct text string_at(struct text strings, uint64_t offset)
{
	if (offset >= strings.size)
		return (struct text){ 0 };

	const char *start = strings.data + offset;
	const char *end = memchr(start, 0, strings.size - offset);

	return (struct text){ start, end ? (size_t)(end - start) : 0 };
}

bool elf_file_init(struct elf_file *elf, struct text bytes)
{
	Elf64_Ehdr head;
	Elf64_Shdr first = { 0 };

	*elf = (struct elf_file){ 0 };
	if (!table_get(bytes, 0, &head, sizeof(head)) ||
	    memcmp(head.e_ident, ELFMAG, SELFMAG) != 0 || head.e_ident[EI_CLASS] != ELFCLASS64 ||
	    head.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;
	// Numbers too large for the file's header are in that of the first section.
	if (head.e_shoff)
		table_get(text_slice(bytes, head.e_shoff, sizeof(first)), 0, &first, sizeof(first));

	uint64_t count = head.e_shnum ? head.e_shnum : (uint32_t)first.sh_size;

	elf->bytes = bytes;
	elf->sections = text_slice(bytes, head.e_shoff, count * sizeof(Elf64_Shdr));
	elf->segments = text_slice(bytes, head.e_phoff, head.e_phnum * sizeof(Elf64_Phdr));
	elf->section_names = elf_file_section_at(
		elf, head.e_shstrndx == SHN_XINDEX ? first.sh_link : head.e_shstrndx);
	return true;
}

struct text elf_file_section_at(const struct elf_file *elf, uint32_t index)
{
	Elf64_Shdr section;

	if (!table_get(elf->sections, index, &section, sizeof(section)) ||
	    section.sh_type == SHT_NOBITS || section.sh_flags & SHF_COMPRESSED)
		return (struct text){ 0 };
	return text_slice(elf->bytes, section.sh_offset, section.sh_size);
}

// Return: its index, which is past the last if there is none.
static uint32_t find_section(const struct elf_file *elf, const char *name, Elf64_Shdr *section)
{
	uint32_t index = 0;

	for (; table_get(elf->sections, index, section, sizeof(*section)); index++)
		if (text_equal(string_at(elf->section_names, section->sh_name), text_of(name)))
			return index;
	*section = (Elf64_Shdr){ 0 };
	return index;
}

struct text elf_file_section(const struct elf_file *elf, const char *name, uint32_t *linked)
{
	Elf64_Shdr section;
	uint32_t index = find_section(elf, name, &section);

	if (linked && section.sh_name)
		*linked = section.sh_link;
	return elf_file_section_at(elf, index);
}

struct text elf_file_compressed_section(const struct elf_file *elf, const char *name,
					Elf64_Chdr *head)
{
	Elf64_Shdr section;

	find_section(elf, name, &section);

	struct text bytes = text_slice(elf->bytes, section.sh_offset, section.sh_size);

	if (!(section.sh_flags & SHF_COMPRESSED) || !table_get(bytes, 0, head, sizeof(*head)))
		return (struct text){ 0 };
	return text_slice(bytes, sizeof(*head), bytes.size - sizeof(*head));
}

struct text elf_notes_build_id(struct text notes, const Elf64_Phdr *segment)
{
	uint64_t alignment = segment->p_align == 8 ? 8 : 4;
	Elf64_Nhdr note;

	for (uint64_t at = 0;
	     table_get(text_slice(notes, at, sizeof(note)), 0, &note, sizeof(note));) {
		struct text owner = text_slice(notes, at + sizeof(note), note.n_namesz);

		at = round_up(at + sizeof(note) + note.n_namesz, alignment);
		if (note.n_type == NT_GNU_BUILD_ID && text_equal(owner, (struct text){ "GNU", 4 }))
			return text_slice(notes, at, note.n_descsz);
		at = round_up(at + note.n_descsz, alignment);
	}
	return (struct text){ 0 };
}

struct text elf_file_build_id(const struct elf_file *elf)
{
	struct text id = { 0 };
	Elf64_Shdr section;

	// By section, since the segments of a separate debug file may describe the original.
	for (uint32_t i = 0; !id.size && table_get(elf->sections, i, &section, sizeof(section));
	     i++) {
		Elf64_Phdr layout = { .p_align = section.sh_addralign };

		if (section.sh_type == SHT_NOTE)
			id = elf_notes_build_id(elf_file_section_at(elf, i), &layout);
	}
	return id;
}

struct text elf_file_import(const struct elf_file *elf, uint64_t slot)
{
	static const char *const tables[] = { ".rela.plt", ".rela.dyn" };
	uint32_t strings = 0;
	struct text symbols = elf_file_section(elf, ".dynsym", &strings);
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	for (size_t table = 0; table < ARRAY_SIZE(tables); table++) {
		struct text rows = elf_file_section(elf, tables[table], NULL);

		// Backwards, since linkers put the many that have no symbol first.
		for (uint64_t i = rows.size / sizeof(relocation); i--;) {
			if (table_get(rows, i, &relocation, sizeof(relocation)) &&
			    relocation.r_offset == slot &&
			    table_get(symbols, ELF64_R_SYM(relocation.r_info), &symbol,
				      sizeof(symbol)))
				return string_at(elf_file_section_at(elf, strings), symbol.st_name);
		}
	}
	return (struct text){ 0 };
}

static bool section_holds(const struct elf_file *elf, const char *name, uint64_t address)
{
	Elf64_Shdr section;

	find_section(elf, name, &section);
	return address - section.sh_addr < section.sh_size;
}

struct text elf_file_import_at(const struct elf_file *elf, uint64_t address)
{
	if (section_holds(elf, ".text", address))
		return (struct text){ 0 };

	uint32_t strings = 0;
	struct text symbols = elf_file_section(elf, ".dynsym", &strings);
	Elf64_Sym symbol;

	for (uint64_t i = 0; table_get(symbols, i, &symbol, sizeof(symbol)); i++)
		if (symbol.st_shndx == SHN_UNDEF && symbol.st_value == address)
			return string_at(elf_file_section_at(elf, strings), symbol.st_name);
	return (struct text){ 0 };
}
