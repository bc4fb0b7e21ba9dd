#include "code/lines.h"

#include "code/debug_section.h"
#include "common/base/file.h"

// From the DWARF 5 standard, sections 7.5.6 and 7.22.
enum {
	FORM_DATA2 = 0x05,
	FORM_DATA4 = 0x06,
	FORM_DATA8 = 0x07,
	FORM_STRING = 0x08,
	FORM_BLOCK = 0x09,
	FORM_DATA1 = 0x0b,
	FORM_STRP = 0x0e,
	FORM_UDATA = 0x0f,
	FORM_DATA16 = 0x1e,
	FORM_LINE_STRP = 0x1f,

	CONTENT_PATH = 1,
	CONTENT_FOLDER = 2,

	OP_EXTENDED = 0,
	OP_COPY = 1,
	OP_ADVANCE_PC = 2,
	OP_SET_FILE = 4,
	OP_CONST_ADD_PC = 8,
	OP_FIXED_ADVANCE_PC = 9,

	EXTENDED_END_SEQUENCE = 1,
	EXTENDED_SET_ADDRESS = 2,
};

// A folder or a file of a unit's header.
struct path {
	struct text name;
	uint64_t folder;
	uint32_t stored; // its offset in lines->paths, once a function needs it
};

struct reader {
	struct lines *lines;
	const struct symtab *symtab;
	struct text strings, line_strings;
	// Of the current unit:
	struct buffer folders, files; // struct path
	uint64_t offset_size, instruction_size, line_range, first_special;
	struct text operand_counts;
};

static uint64_t take_number(struct cursor *cur, uint64_t size)
{
	struct text bytes = cursor_take(cur, size);
	uint64_t value = 0;

	if (bytes.size)
		memcpy(&value, bytes.data, min_u64(bytes.size, sizeof(value)));
	return value;
}

static struct text take_string(struct cursor *cur)
{
	struct text string = string_at((struct text){ (const char *)cur->at, cur->left }, 0);

	cursor_take(cur, string.size + 1);
	return string;
}

// A value is a string or a number: the other half of the result is empty.
static struct path take_form(const struct reader *reader, struct cursor *cur, uint64_t form)
{
	static const uint8_t sizes[] = {
		[FORM_DATA1] = 1, [FORM_DATA2] = 2,   [FORM_DATA4] = 4,
		[FORM_DATA8] = 8, [FORM_DATA16] = 16,
	};
	struct path value = { 0 };

	if (form == FORM_STRING)
		value.name = take_string(cur);
	else if (form == FORM_STRP || form == FORM_LINE_STRP)
		value.name = string_at(form == FORM_STRP ? reader->strings : reader->line_strings,
				       take_number(cur, reader->offset_size));
	else if (form == FORM_UDATA)
		value.folder = cursor_varint(cur);
	else if (form == FORM_BLOCK)
		cursor_text(cur);
	else // an unknown form fails the cursor
		value.folder = take_number(
			cur, form < ARRAY_SIZE(sizes) && sizes[form] ? sizes[form] : UINT64_MAX);
	return value;
}

static void take_paths_v5(const struct reader *reader, struct cursor *cur, struct buffer *paths)
{
	uint64_t fields = take_number(cur, 1);
	struct cursor formats = *cur;

	for (uint64_t i = 0; i < 2 * fields; i++)
		cursor_varint(cur);
	for (uint64_t count = cursor_varint(cur); count && fields && !cur->failed; count--) {
		struct cursor format = formats;
		struct path path = { 0 };

		for (uint64_t i = 0; i < fields; i++) {
			uint64_t content = cursor_varint(&format);
			struct path value = take_form(reader, cur, cursor_varint(&format));

			if (content == CONTENT_PATH)
				path.name = value.name;
			else if (content == CONTENT_FOLDER)
				path.folder = value.folder;
		}
		buffer_put(paths, &path, sizeof(path));
	}
}

// Before version 5 the lists count from 1, and end with an empty name.
static void take_paths_v2(struct cursor *cur, struct buffer *paths, bool are_files)
{
	struct path path = { 0 };

	do {
		if (are_files && path.name.size) {
			path.folder = cursor_varint(cur);
			cursor_varint(cur); // time
			cursor_varint(cur); // size
		}
		buffer_put(paths, &path, sizeof(path));
		path.name = take_string(cur);
	} while (path.name.size);
}

// Leaves @unit at its program.
static bool take_header(struct reader *reader, struct cursor *unit)
{
	uint64_t version = take_number(unit, 2);

	cursor_take(unit, version >= 5 ? 2 : 0); // sizes of an address and a selector

	struct cursor cur = cursor_of(cursor_take(unit, take_number(unit, reader->offset_size)));

	reader->instruction_size = take_number(&cur, 1);
	cursor_take(&cur, version >= 4 ? 3 : 2); // operations an instruction, is_stmt, line base
	reader->line_range = take_number(&cur, 1);
	reader->first_special = take_number(&cur, 1);
	reader->operand_counts = cursor_take(&cur, reader->first_special - 1);
	reader->folders.size = reader->files.size = 0;
	if (version >= 5) {
		take_paths_v5(reader, &cur, &reader->folders);
		take_paths_v5(reader, &cur, &reader->files);
	} else {
		take_paths_v2(&cur, &reader->folders, false);
		take_paths_v2(&cur, &reader->files, true);
	}
	return version >= 2 && version <= 5 && reader->line_range && !cur.failed;
}

static struct path *path_at(const struct buffer *paths, uint64_t index)
{
	return index < paths->size / sizeof(struct path) ? (struct path *)paths->data + index
							 : NULL;
}

static uint32_t store_path(struct reader *reader, struct path *file)
{
	struct buffer *out = &reader->lines->paths;
	const struct path *parts[] = {
		file->folder ? path_at(&reader->folders, 0) : NULL,
		path_at(&reader->folders, file->folder),
		file,
	};

	if (file->stored || !file->name.size || out->size > INT32_MAX)
		return file->stored;
	file->stored = (uint32_t)out->size;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		if (!parts[i] || !parts[i]->name.size)
			continue;
		if (parts[i]->name.data[0] == '/' && !out->failed)
			out->size = file->stored;
		buffer_put(out, parts[i]->name.data, parts[i]->name.size);
		buffer_put(out, parts[i] == file ? "" : "/", 1);
	}
	return file->stored;
}

// The first row at a function's address is its own; later ones may be of code inlined there.
static void note_row(struct reader *reader, uint64_t address, uint64_t file)
{
	const struct symbol *symbol = symtab_find(reader->symtab, address);
	struct path *path = path_at(&reader->files, file);

	if (!symbol || symbol->address != address || !path)
		return;

	uint32_t *stored =
		(uint32_t *)reader->lines->files.data + (symbol - reader->symtab->symbols);

	if (!*stored)
		*stored = store_path(reader, path);
}

static void run_program(struct reader *reader, struct cursor *cur)
{
	uint64_t address = 0, file = 1;

	while (cur->left) {
		uint64_t op = take_number(cur, 1);

		if (op >= reader->first_special || op == OP_CONST_ADD_PC) {
			bool special = op >= reader->first_special;

			address += ((special ? op : 255) - reader->first_special) /
				   reader->line_range * reader->instruction_size;
			if (special)
				note_row(reader, address, file);
		} else if (op == OP_EXTENDED) {
			struct cursor operands = cursor_of(cursor_text(cur));

			op = take_number(&operands, 1);
			if (op == EXTENDED_SET_ADDRESS || op == EXTENDED_END_SEQUENCE)
				address = take_number(&operands, operands.left);
			if (op == EXTENDED_END_SEQUENCE)
				file = 1;
		} else if (op == OP_COPY) {
			note_row(reader, address, file);
		} else if (op == OP_ADVANCE_PC) {
			address += cursor_varint(cur) * reader->instruction_size;
		} else if (op == OP_FIXED_ADVANCE_PC) {
			address += take_number(cur, 2);
		} else if (op == OP_SET_FILE) {
			file = cursor_varint(cur);
		} else {
			for (uint8_t n = (uint8_t)reader->operand_counts.data[op - 1]; n; n--)
				cursor_varint(cur);
		}
	}
}

static void read_lines(struct lines *lines, const struct elf_file *elf, const struct symtab *symtab)
{
	AUTO_BUFFER struct buffer table = { 0 }, strings = { 0 }, line_strings = { 0 };
	struct cursor cur = cursor_of(debug_section(elf, ".debug_line", &table));
	struct reader reader = {
		.lines = lines,
		.symtab = symtab,
		.strings = debug_section(elf, ".debug_str", &strings),
		.line_strings = debug_section(elf, ".debug_line_str", &line_strings),
	};

	buffer_put(&lines->paths, "", 1);
	lines->is_missing = !cur.left;
	if (!buffer_reserve(&lines->files, symtab->count * sizeof(uint32_t)))
		return;
	while (cur.left) {
		uint64_t size = take_number(&cur, 4);

		reader.offset_size = size == UINT32_MAX ? 8 : 4;
		if (size == UINT32_MAX)
			size = take_number(&cur, 8);

		struct cursor unit = cursor_of(cursor_take(&cur, size));

		if (take_header(&reader, &unit))
			run_program(&reader, &unit);
	}
	buffer_deinit(&reader.folders);
	buffer_deinit(&reader.files);
}

struct text lines_file(struct lines *lines, const struct elf_file *elf, const struct symtab *symtab,
		       const struct symbol *symbol)
{
	if (!lines->read)
		read_lines(lines, elf, symtab);
	lines->read = true;
	if (lines->files.failed || lines->paths.failed)
		return (struct text){ 0 };
	return string_at(buffer_text(&lines->paths),
			 ((const uint32_t *)lines->files.data)[symbol - symtab->symbols]);
}

void lines_deinit(struct lines *lines)
{
	buffer_deinit(&lines->files);
	buffer_deinit(&lines->paths);
	lines->read = false;
}
