#include "plan/binary.h"

#define CODE_MAX (256u << 20)
#define SECTIONS_MAX 4096
#define SECTION_NAMES_MAX (1u << 20)
#define NAME_SIZE_MAX 4096
#define TAG_RELRSZ 35 // glibc has names for these two only from 2.36 on
#define TAG_RELR 36
#define TAGS (TAG_RELR + 1)

#define DAMAGED "its ELF headers are damaged"
#define TOO_LARGE "it is too large"

struct text binary_bytes(const struct binary *binary, uint64_t address)
{
	for (size_t i = 0; i < binary->load_count; i++) {
		struct stretch load = binary->loads[i];
		uint64_t offset = address - load.address;

		if (stretch_holds(load, address))
			return text_slice(load.bytes, offset, load.bytes.size - offset);
	}
	return (struct text){ 0 };
}

bool binary_has_code_at(const struct binary *binary, uint64_t address)
{
	for (size_t i = 0; i < binary->code_count; i++)
		if (stretch_holds(binary->code[i], address))
			return true;
	return false;
}

struct text binary_name_at(struct text strings, uint64_t offset)
{
	if (offset < strings.size)
		strings.size = min_u64(strings.size, offset + NAME_SIZE_MAX);
	return string_at(strings, offset);
}

static struct text bytes_at(const struct binary *binary, uint64_t address, uint64_t size)
{
	return text_slice(binary_bytes(binary, address), 0, size);
}

struct stretch binary_section(const struct binary *binary, const char *name)
{
	const struct elf_file *elf = &binary->elf;
	Elf64_Shdr section;

	for (size_t i = 0; table_get(elf->sections, i, &section, sizeof(section)); i++)
		if (section.sh_flags & SHF_ALLOC &&
		    text_equal(binary_name_at(elf->section_names, section.sh_name), text_of(name)))
			return (struct stretch){ (uint32_t)section.sh_addr,
						 bytes_at(binary, section.sh_addr,
							  section.sh_size) };
	return (struct stretch){ 0 };
}

// Some linkers put constants in the segment of the code, before or after it.
static struct stretch code_of(const struct binary *binary, struct stretch load)
{
	uint64_t from = UINT64_MAX, to = 0;
	Elf64_Shdr section;

	for (size_t i = 0; table_get(binary->elf.sections, i, &section, sizeof(section)); i++) {
		if (section.sh_flags & SHF_EXECINSTR && stretch_holds(load, section.sh_addr)) {
			from = min_u64(from, section.sh_addr - load.address);
			to = max_u64(to, section.sh_addr - load.address + section.sh_size);
		}
	}
	if (from >= to || to > load.bytes.size)
		return load;
	return (struct stretch){ (uint32_t)(load.address + from),
				 text_slice(load.bytes, from, to - from) };
}

static const char *add_load(struct binary *binary, const Elf64_Phdr *segment)
{
	struct stretch load = { (uint32_t)segment->p_vaddr,
				text_slice(binary->elf.bytes, segment->p_offset,
					   segment->p_filesz) };

	if (segment->p_vaddr > INT32_MAX || segment->p_memsz > INT32_MAX - segment->p_vaddr)
		return "it has addresses of 2 GiB or more";
	if (load.bytes.size != segment->p_filesz || segment->p_filesz > segment->p_memsz ||
	    load.address < binary->end)
		return DAMAGED;
	if (binary->load_count == BINARY_LOADS_MAX)
		return TOO_LARGE;
	binary->end = (uint32_t)(segment->p_vaddr + segment->p_memsz);
	binary->loads[binary->load_count++] = load;
	if (segment->p_flags & PF_X && load.bytes.size)
		binary->code[binary->code_count++] = code_of(binary, load);
	return NULL;
}

static const char *read_dynamic(struct binary *binary, struct text dynamic)
{
	uint64_t values[TAGS] = { 0 };
	bool relocates_code = false;
	Elf64_Dyn entry;

	for (size_t i = 0; table_get(dynamic, i, &entry, sizeof(entry)) && entry.d_tag; i++) {
		relocates_code |= entry.d_tag == DT_TEXTREL;
		if ((uint64_t)entry.d_tag < TAGS)
			values[entry.d_tag] = entry.d_un.d_val;
	}
	if (relocates_code || values[DT_FLAGS] & DF_TEXTREL)
		return "it has text relocations";
	binary->symbols = binary_bytes(binary, values[DT_SYMTAB]);
	binary->strings = bytes_at(binary, values[DT_STRTAB], values[DT_STRSZ]);
	binary->relocations = bytes_at(binary, values[DT_RELA], values[DT_RELASZ]);
	binary->plt_relocations = bytes_at(binary, values[DT_JMPREL], values[DT_PLTRELSZ]);
	binary->packed_relocations = bytes_at(binary, values[TAG_RELR], values[TAG_RELRSZ]);
	return NULL;
}

static const char *read_segments(struct binary *binary)
{
	Elf64_Phdr segment, dynamic = { 0 };
	const char *refusal = NULL;

	for (size_t i = 0; table_get(binary->elf.segments, i, &segment, sizeof(segment)); i++) {
		if (segment.p_type == PT_LOAD)
			refusal = add_load(binary, &segment);
		else if (segment.p_type == PT_DYNAMIC)
			dynamic = segment;
		else if (segment.p_type == PT_GNU_EH_FRAME)
			binary->unwind_head = segment.p_vaddr;
		if (refusal)
			return refusal;
	}
	if (!binary->load_count)
		return DAMAGED;
	for (size_t i = 0; i < binary->code_count; i++)
		binary->code_size += binary->code[i].bytes.size;
	if (binary->code_size > min_u64(CODE_MAX, binary->elf.bytes.size))
		return TOO_LARGE;
	return read_dynamic(binary, bytes_at(binary, dynamic.p_vaddr, dynamic.p_filesz));
}

static bool is_go(const struct binary *binary)
{
	return binary_section(binary, ".go.buildinfo").bytes.size ||
	       binary_section(binary, ".note.go.buildid").bytes.size ||
	       binary_section(binary, ".gopclntab").bytes.size;
}

const char *binary_init(struct binary *binary, struct text file)
{
	Elf64_Ehdr head;

	*binary = (struct binary){ 0 };
	if (!table_get(file, 0, &head, sizeof(head)) || memcmp(head.e_ident, ELFMAG, SELFMAG) != 0)
		return "it is not an ELF file";
	if (head.e_ident[EI_CLASS] == ELFCLASS32)
		return "it is built for 32 bits";
	if (!elf_file_init(&binary->elf, file) || head.e_machine != EM_X86_64)
		return "it is built for another processor than x86-64";
	if (head.e_type != ET_EXEC && head.e_type != ET_DYN)
		return "it is neither a program nor a shared library";
	if (binary->elf.sections.size > SECTIONS_MAX * sizeof(Elf64_Shdr) ||
	    binary->elf.section_names.size > SECTION_NAMES_MAX)
		return TOO_LARGE;
	binary->is_fixed = head.e_type == ET_EXEC;
	binary->entry = head.e_entry;

	const char *refusal = read_segments(binary);

	return !refusal && is_go(binary) ? "it is written in Go, which moves its stacks" : refusal;
}

bool binary_relocation(const struct binary *binary, size_t index, Elf64_Rela *relocation)
{
	size_t first = binary->plt_relocations.size / sizeof(*relocation);

	if (index < first)
		return table_get(binary->plt_relocations, index, relocation, sizeof(*relocation));
	return table_get(binary->relocations, index - first, relocation, sizeof(*relocation));
}

static void add_pointer(const struct binary *binary, GArray *addresses, uint64_t address)
{
	if (binary_has_code_at(binary, address))
		g_array_append_vals(addresses, &(uint32_t){ (uint32_t)address }, 1);
}

static void add_pointer_at(const struct binary *binary, GArray *addresses, uint64_t slot)
{
	uint64_t address;

	if (table_get(binary_bytes(binary, slot), 0, &address, sizeof(address)))
		add_pointer(binary, addresses, address);
}

void binary_list_pointers(const struct binary *binary, GArray *addresses)
{
	uint64_t word, slot = 0;
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	for (size_t i = 0; binary_relocation(binary, i, &relocation); i++) {
		uint64_t type = ELF64_R_TYPE(relocation.r_info);

		if (type == R_X86_64_RELATIVE || type == R_X86_64_IRELATIVE)
			add_pointer(binary, addresses, (uint64_t)relocation.r_addend);
		else if (type == R_X86_64_64 &&
			 table_get(binary->symbols, ELF64_R_SYM(relocation.r_info), &symbol,
				   sizeof(symbol)) &&
			 symbol.st_shndx != SHN_UNDEF)
			add_pointer(binary, addresses,
				    symbol.st_value + (uint64_t)relocation.r_addend);
	}
	// An even word is a slot. An odd one has a bit for each of the next 63.
	for (size_t i = 0; table_get(binary->packed_relocations, i, &word, sizeof(word)); i++) {
		if (addresses->len > binary->elf.bytes.size / sizeof(word))
			return;
		if (!(word & 1)) {
			slot = word;
			add_pointer_at(binary, addresses, slot);
			continue;
		}
		for (unsigned bit = 1; bit < 64; bit++) {
			slot += sizeof(word);
			if (word >> bit & 1)
				add_pointer_at(binary, addresses, slot);
		}
	}
}
