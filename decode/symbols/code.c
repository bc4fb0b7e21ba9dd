#include "symbols/code.h"

#include "symbols/machine.h"

#define BLOCK_HOOK "__sanitizer_cov_trace_pc"

static const char *const enters[] = { "__fentry__", "__cyg_profile_func_enter",
				      "__wrap___cyg_profile_func_enter", NULL };

struct codes {
	struct pool *pool;
	struct debug_files *files;
	GHashTable *by_file; // from struct debug_file to struct code, or NULL
};

struct reader {
	struct pool *pool;
	struct code *code;
	struct debug_file *file;
	struct elf_file elf; // that has the instructions, which a debug file may not
	const struct machine *machine;
	GHashTable *imports; // from the address of a slot to a symbol
	uint64_t offset_table;
	GArray *rows;         // struct line_row, by address; read on first use
	const char *file_now; // of the last row passed that has a line
	size_t row;           // the first that no block has passed
};

// A pass over a block's address range. Not all of that range is the block: a landing pad, an
// epilogue or the start of the next block may lie there with no hook before it.
struct passage {
	uint64_t start, at, end;
	uint64_t sure_from;      // control may jump over what lies before this
	uint32_t call, end_call; // those that are still to come
};

static struct text bytes_at(const struct elf_file *elf, uint64_t address)
{
	Elf64_Phdr segment;

	for (size_t i = 0; table_get(elf->segments, i, &segment, sizeof(segment)); i++) {
		uint64_t offset = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset < segment.p_filesz)
			return text_slice(elf->bytes, segment.p_offset + offset,
					  segment.p_filesz - offset);
	}
	return (struct text){ 0 };
}

static const char *keep(struct code *code, struct text text)
{
	g_autofree char *string = g_strndup(text.size ? text.data : "", text.size);

	return g_string_chunk_insert_const(code->strings, string);
}

// Return: NULL unless a function begins at @address.
static const char *function_name_at(const struct reader *reader, uint64_t address)
{
	const struct symbol *symbol = symtab_find(reader->code->symtab, address);

	return symbol && symbol->address == address
		       ? keep(reader->code, symtab_name(reader->code->symtab, symbol))
		       : NULL;
}

static bool is_one_of(const char *symbol, const char *const *symbols)
{
	return symbol && g_strv_contains(symbols, symbol);
}

static void read_imports(struct reader *reader, const char *section)
{
	uint32_t linked = 0;
	struct text symbols = elf_file_section(&reader->elf, ".dynsym", &linked);
	struct text strings = elf_file_section_at(&reader->elf, linked);
	struct text relocations = elf_file_section(&reader->elf, section, NULL);
	Elf64_Rela relocation;
	Elf64_Sym symbol;

	for (size_t i = 0; table_get(relocations, i, &relocation, sizeof(relocation)); i++) {
		bool is_import = table_get(symbols, ELF64_R_SYM(relocation.r_info), &symbol,
					   sizeof(symbol)) &&
				 symbol.st_name;
		const char *name =
			is_import ? keep(reader->code, string_at(strings, symbol.st_name))
				  : function_name_at(reader, (uint64_t)relocation.r_addend);

		// The program may change any other pointer to a function of its own.
		if (is_import || is_one_of(name, enters))
			g_hash_table_insert(reader->imports, GSIZE_TO_POINTER(relocation.r_offset),
					    (void *)name);
	}
}

// Return: NULL unless @call leads to the start of a function.
static const char *callee_of(const struct reader *reader, const struct machine_call *call)
{
	uint64_t slot = call->target;

	if (call->form == CALL_DIRECT) {
		const char *name = function_name_at(reader, call->target);

		if (name)
			return name;
		slot = reader->machine->stub_slot(bytes_at(&reader->elf, call->target),
						  call->target);
	}
	return g_hash_table_lookup(reader->imports, GSIZE_TO_POINTER(slot));
}

// Return: 0 if the module has none.
static uint64_t find_offset_table(const struct elf_file *elf)
{
	uint32_t linked = 0;
	struct text symbols = elf_file_section(elf, ".symtab", &linked);
	struct text strings = elf_file_section_at(elf, linked);
	Elf64_Sym symbol;

	for (size_t i = 0; table_get(symbols, i, &symbol, sizeof(symbol)); i++)
		if (text_equal(string_at(strings, symbol.st_name),
			       text_of("_GLOBAL_OFFSET_TABLE_")))
			return symbol.st_value;
	return 0;
}

// The large code model calls through a register. It first loads the address of the function, or the
// distance from the offset table to it or to its slot. Return: NULL unless @code begins with that.
static const char *far_callee_at(const struct reader *reader, struct text code)
{
	uint64_t value;

	if (!reader->machine->constant_at || !reader->machine->constant_at(code, &value))
		return NULL;

	const struct machine_call ways[] = {
		{ CALL_DIRECT, .target = value },
		{ CALL_DIRECT, .target = reader->offset_table + value },
		{ CALL_SLOT, .target = reader->offset_table + value },
	};
	const char *callee = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(ways) && !callee; i++)
		callee = callee_of(reader, &ways[i]);
	return callee;
}

static struct code_function *function_of(struct reader *reader, const struct symbol *symbol)
{
	struct code *code = reader->code;
	const struct symbol *origin = symtab_origin(code->symtab, symbol);
	struct code_function *function = (void *)code_function_at(code, origin->address);

	if (function)
		return function;

	struct source_line place =
		dwarf_lines_find(debug_file_lines(reader->file), origin->address, true);

	function = pool_new(reader->pool, struct code_function, 1);
	*function = (struct code_function){
		.address = origin->address,
		.symbol = keep(code, symtab_name(code->symtab, origin)),
		.file = g_intern_string(place.file),
		.line = place.line,
		.entries = pool_array(reader->pool, uint64_t),
	};
	g_free(place.file);
	g_ptr_array_add(code->functions, function);
	g_hash_table_insert(code->by_address, GSIZE_TO_POINTER(origin->address), function);
	return function;
}

static bool is_final(const char *symbol)
{
	static const char *const finals[] = {
		"exit",          "_exit",         "_Exit",       "quick_exit",    "abort",
		"err",           "errx",          "longjmp",     "_longjmp",      "siglongjmp",
		"thrd_exit",     "pthread_exit",  "__cxa_throw", "__cxa_rethrow", "_Unwind_Resume",
		"__assert_fail", "__longjmp_chk", NULL,
	};

	if (symbol && g_str_has_prefix(symbol, "__wrap_"))
		symbol += strlen("__wrap_");
	return is_one_of(symbol, finals) ||
	       (symbol && g_str_has_prefix(symbol, "_ZSt") && strstr(symbol, "__throw_"));
}

static struct code_block *block_at(const struct code *code, size_t index)
{
	return &g_array_index(code->blocks, struct code_block, index);
}

bool source_is_probe(const char *file)
{
	return file &&
	       (strstr(file, "include/librec/") || g_str_has_suffix(file, "include/librec.h"));
}

static void pass_instruction(const struct reader *reader, struct passage *passage)
{
	uint64_t at = passage->at;
	struct instruction found = reader->machine->instruction_at(bytes_at(&reader->elf, at), at);

	passage->at = found.flow == FLOW_AWAY ? passage->end : at + found.size;
	if (found.flow == FLOW_AWAY || (found.flow == FLOW_JUMP && found.target < passage->start))
		passage->sure_from = passage->end;
	else if (found.flow == FLOW_JUMP)
		passage->sure_from = MAX(passage->sure_from, found.target);
	for (; passage->call < passage->end_call; passage->call++) {
		struct code_call *call =
			&g_array_index(reader->code->calls, struct code_call, passage->call);

		if (call->address >= passage->at)
			break;
		call->is_final &= call->address >= passage->sure_from;
		if (call->is_final)
			passage->sure_from = passage->end;
	}
}

// Return: whether control that runs through the block must come to @address.
static bool pass_to(const struct reader *reader, struct passage *passage, uint64_t address)
{
	while (passage->at < address)
		pass_instruction(reader, passage);
	return address >= passage->sure_from;
}

// GCC gives a `break` or a `goto` no block of its own, so a row that is only a jump is left out.
static bool row_counts(const struct reader *reader, const struct line_row *row,
		       const struct code_block *block)
{
	return row->line && !source_is_probe(row->file) &&
	       (row->is_statement || row->address == block->hook) &&
	       !reader->machine->is_idle(bytes_at(&reader->elf, row->address));
}

static void add_lines(struct reader *reader, struct code_block *block, uint64_t end)
{
	GArray *lines = reader->code->lines;
	struct passage passage = { block->address, block->address, end, .call = block->first_call,
				   .end_call = block->end_call };

	if (!reader->rows)
		reader->rows = dwarf_lines_rows(debug_file_lines(reader->file));
	block->first_line = lines->len;
	for (; reader->row < reader->rows->len; reader->row++) {
		const struct line_row *row =
			&g_array_index(reader->rows, struct line_row, reader->row);
		const struct code_line *last = lines->len > block->first_line
						       ? code_line(reader->code, lines->len - 1)
						       : NULL;
		struct code_line line = { row->address, row->file, row->line, row->column };

		if (row->address >= end)
			break;
		if (row->line)
			reader->file_now = row->file;
		if (row->address >= block->hook && row_counts(reader, row, block) &&
		    pass_to(reader, &passage, row->address) &&
		    !(last && last->line == line.line && last->file == line.file))
			g_array_append_val(lines, line);
	}
	pass_to(reader, &passage, end);
	block->end_line = lines->len;
	if (block->first_line == block->end_line && source_is_probe(reader->file_now))
		block->probe_file = reader->file_now;
}

// Completes the blocks of @symbol, which are those from @first on.
static void finish_blocks(struct reader *reader, const struct symbol *symbol, size_t first)
{
	struct code *code = reader->code;

	for (size_t i = first; i < code->blocks->len; i++) {
		struct code_block *block = block_at(code, i);
		bool is_last = i + 1 == code->blocks->len;

		block->function = function_of(reader, symbol);
		block->end_call = is_last ? code->calls->len : block[1].first_call;
		add_lines(reader, block, is_last ? symbol->address + symbol->size : block[1].hook);
	}
}

static void read_symbol(struct reader *reader, const struct symbol *symbol)
{
	static const char *const exits[] = { "__return__", "__cyg_profile_func_exit",
					     "__wrap___cyg_profile_func_exit", NULL };
	struct code *code = reader->code;
	struct text bytes = text_slice(bytes_at(&reader->elf, symbol->address), 0, symbol->size);
	size_t first = code->blocks->len;
	bool is_entry = false;

	for (size_t at = 0, step; at < bytes.size; at += step) {
		struct text rest = { bytes.data + at, bytes.size - at };
		uint64_t address = symbol->address + at;
		struct machine_call found;

		step = reader->machine->step;
		is_entry |= is_one_of(far_callee_at(reader, rest), enters);
		if (!reader->machine->call_at(rest, address, &found))
			continue;

		const char *callee = callee_of(reader, &found);
		struct code_call call = { address, callee, is_final(callee) };
		struct code_block block = { address, address + found.size,
					    .first_call = code->calls->len };

		if (callee)
			step = found.size;
		if (!g_strcmp0(callee, BLOCK_HOOK)) {
			g_array_append_val(code->blocks, block);
		} else if (is_one_of(callee, enters)) {
			if (!is_entry && code->blocks->len == first + 1)
				block_at(code, first)->is_early = true;
			is_entry = true;
		} else if (code->blocks->len > first && !is_one_of(callee, exits) &&
			   (callee || found.form == CALL_REGISTER)) {
			g_array_append_val(code->calls, call);
		}
	}
	if (is_entry)
		g_array_append_val(function_of(reader, symbol)->entries, symbol->address);
	finish_blocks(reader, symbol, first);
}

static void read_code(struct reader *reader, const char *path)
{
	struct code *code = reader->code = pool_new(reader->pool, struct code, 1);
	struct symtab *symtab = debug_file_symtab(reader->file);

	reader->imports = g_hash_table_new(NULL, NULL);
	*code = (struct code){
		.functions = pool_pointers(reader->pool, g_ptr_array_new()),
		.blocks = pool_array(reader->pool, struct code_block),
		.lines = pool_array(reader->pool, struct code_line),
		.calls = pool_array(reader->pool, struct code_call),
		.symtab = symtab,
		.by_address = pool_table(reader->pool, g_hash_table_new(NULL, NULL)),
		.strings = pool_strings(reader->pool),
	};
	code->path = keep(code, text_of(path));
	reader->offset_table = find_offset_table(debug_file_elf(reader->file));
	read_imports(reader, ".rela.plt");
	read_imports(reader, ".rela.dyn");
	for (size_t i = 0; i < symtab->count; i++)
		if (!i || symtab->symbols[i].address != symtab->symbols[i - 1].address)
			read_symbol(reader, &symtab->symbols[i]);
	g_hash_table_unref(reader->imports);
	g_clear_pointer(&reader->rows, g_array_unref);
}

static struct code *code_create(struct pool *pool, struct debug_file *file, const char *path)
{
	const struct elf_file *symbols = debug_file_elf(file);
	// A debug file has no instructions, so they come from the binary of the same build.
	bool needs_binary = !elf_file_section(symbols, ".text", NULL).size;
	struct debug_file *binary = needs_binary ? debug_file_open(path) : NULL;
	struct reader reader = { pool, .file = file,
				 .elf = *debug_file_elf(binary ? binary : file) };

	reader.machine = machine_of(&reader.elf);
	if (reader.machine && (binary || !needs_binary) &&
	    elf_file_section(symbols, ".symtab", NULL).size &&
	    text_equal(elf_file_build_id(&reader.elf), elf_file_build_id(symbols)))
		read_code(&reader, path);
	debug_file_close(binary);
	return reader.code;
}

struct codes *codes_create(struct pool *pool, const char *const *folders)
{
	struct codes *codes = pool_new(pool, struct codes, 1);

	codes->pool = pool;
	codes->files = debug_files_create(pool, folders);
	codes->by_file = pool_table(pool, g_hash_table_new(NULL, NULL));
	return codes;
}

const struct code *codes_find(struct codes *codes, const struct module *module)
{
	struct debug_file *file = debug_files_find(codes->files, module);
	void *code = NULL;

	if (file && !g_hash_table_lookup_extended(codes->by_file, file, NULL, &code)) {
		code = code_create(codes->pool, file, module->path);
		g_hash_table_insert(codes->by_file, file, code);
	}
	return code;
}

const struct code_function *code_function_at(const struct code *code, uint64_t address)
{
	return code ? g_hash_table_lookup(code->by_address, GSIZE_TO_POINTER(address)) : NULL;
}

// The first block at @address or after it, or NULL.
static const struct code_block *block_from(const struct code *code, uint64_t address)
{
	size_t count = code ? code->blocks->len : 0, low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (block_at(code, middle)->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? block_at(code, low) : NULL;
}

const struct code_block *code_block_at(const struct code *code, uint64_t address)
{
	const struct code_block *block = block_from(code, address);

	return block && block->address == address ? block : NULL;
}

const struct code_block *code_first_block(const struct code *code, uint64_t address)
{
	const struct code_block *block = block_from(code, address + 1);

	return block && block->function->address == address ? block : NULL;
}
