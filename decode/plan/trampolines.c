#include "plan/trampolines.h"

#include "base/each.h"
#include "base/order.h"
#include "plan/windows.h"

#define CODE_JUMP "\xe9"
#define CODE_RETURN "\xc3"
#define CODE_SITE "\xa9\0\0\0\0"                         // test $0, %eax
#define CODE_LEAVE_RED_ZONE "\x48\x8d\x64\x24\x80"       // lea -128(%rsp), %rsp
#define CODE_ENTER_RED_ZONE "\x48\x8d\xa4\x24\x80\0\0\0" // lea 128(%rsp), %rsp
#define CODE_JUMP_BY_SLOT "\xff\x25"
// call 1f; int3; 1: push %rax; lea DISTANCE(%rip), %rax
#define CODE_BEFORE_RETURN_ADDRESS "\xe8\x01\0\0\0\xcc\x50\x48\x8d\x05"
// mov %rax, 8(%rsp); pop %rax
#define CODE_AFTER_RETURN_ADDRESS "\x48\x89\x44\x24\x08\x58"
#define MODRM_CALL_TO_JUMP 0x30 // the bits in which the two differ

#define PUT(writer, code) buffer_put(&(writer)->parts[PLAN_CODE], code, sizeof(code) - 1)

// A distance in the code, to a copy that may not be written yet.
struct link {
	uint32_t offset, address;
};

struct writer {
	struct survey *survey;
	struct buffer *parts;
	GHashTable *imports, *copies; // offsets of trampolines, by address of slot and of run
	GArray *links;
	uint32_t function; // of the window that is being written
};

static uint32_t here(const struct writer *writer)
{
	return (uint32_t)writer->parts[PLAN_CODE].size;
}

static void put_u32(struct buffer *buffer, uint32_t value)
{
	buffer_put(buffer, &value, sizeof(value));
}

static uint32_t number_for(GHashTable *table, uint32_t address)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(table, GUINT_TO_POINTER(address)));
}

static void put_site(struct writer *writer, enum plan_site_kind kind, uint32_t function)
{
	struct plan_site site = { here(writer), function, kind };

	buffer_put(&writer->parts[PLAN_SITES], &site, sizeof(site));
	PUT(writer, CODE_SITE);
}

// The distance to @address of the file, in an instruction that has @rest more bytes after it.
static void put_distance(struct writer *writer, uint32_t address, uint32_t rest)
{
	put_u32(&writer->parts[PLAN_FIXUPS], here(writer));
	put_u32(&writer->parts[PLAN_CODE], address - (here(writer) + 4 + rest));
}

// The distance that ends a jump to @address. @to is the op there, or NULL.
static void put_destination(struct writer *writer, uint32_t address, const struct op *to)
{
	if (to && to->roles & (ROLE_COPY | ROLE_INNER)) {
		g_array_append_vals(writer->links, &(struct link){ here(writer), address }, 1);
		put_u32(&writer->parts[PLAN_CODE], 0);
	} else {
		put_distance(writer, address, 0);
	}
}

static void put_target(struct writer *writer, const struct op *op)
{
	put_destination(writer, op->target, op->to == NO_OP ? NULL : &writer->survey->ops[op->to]);
}

static void put_as_it_is(struct writer *writer, const struct op *op, const uint8_t *bytes,
			 uint32_t field)
{
	struct buffer *code = &writer->parts[PLAN_CODE];
	uint32_t rest = op->size - field - 4;

	if (!(op->traits & (TRAIT_TAKES | TRAIT_ACCESSES))) {
		buffer_put(code, bytes, op->size);
		return;
	}
	buffer_put(code, bytes, field);
	put_distance(writer, op->target, rest);
	buffer_put(code, bytes + field + 4, rest);
}

static void put_distance_to_import(struct writer *writer, const struct op *op)
{
	put_u32(&writer->parts[PLAN_CODE],
		number_for(writer->imports, op->target) - (here(writer) + 4));
}

// A jump to where the jump or call @op goes.
static void put_jump(struct writer *writer, const struct op *op)
{
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];

	if (op->roles & ROLE_IMPORT) {
		PUT(writer, CODE_JUMP);
		put_distance_to_import(writer, op);
	} else if (op->kind == OP_JUMP_INDIRECT || op->kind == OP_CALL_INDIRECT) {
		memcpy(bytes, survey_bytes_of(writer->survey, op), op->size);
		bytes[op->field] ^= op->kind == OP_CALL_INDIRECT ? MODRM_CALL_TO_JUMP : 0;
		put_as_it_is(writer, op, bytes, op->field + 1);
	} else {
		PUT(writer, CODE_JUMP);
		put_target(writer, op);
	}
}

static void put_branch(struct writer *writer, const struct op *op)
{
	uint8_t condition = survey_bytes_of(writer->survey, op)[op->field - 1] & 0x0f;
	struct buffer *code = &writer->parts[PLAN_CODE];

	if (op->roles & ROLE_EXIT) {
		buffer_put(code, (uint8_t[]){ 0x70 | (condition ^ 1), 2 * PLAN_JUMP_SIZE }, 2);
		put_site(writer, PLAN_EXIT, writer->function);
		put_jump(writer, op);
	} else {
		buffer_put(code, (uint8_t[]){ 0x0f, 0x80 | condition }, 2);
		put_target(writer, op);
	}
}

// `lea` in the place of `mov`.
static void put_load(struct writer *writer, const struct op *op)
{
	const uint8_t *bytes = survey_bytes_of(writer->survey, op);

	buffer_put(&writer->parts[PLAN_CODE], (uint8_t[]){ bytes[0], 0x8d, bytes[2] }, 3);
	put_distance_to_import(writer, op);
}

static void put_op(struct writer *writer, const struct op *op)
{
	if (op->roles & ROLE_EXIT && op->kind != OP_BRANCH)
		put_site(writer, PLAN_EXIT, writer->function);
	switch (op->kind) {
	case OP_NOP:
		break;
	case OP_RETURN:
		PUT(writer, CODE_RETURN);
		break;
	case OP_BRANCH:
		put_branch(writer, op);
		break;
	case OP_CALL:
	case OP_CALL_INDIRECT:
		// A real call keeps the processor's own stack of return addresses in step.
		PUT(writer, CODE_BEFORE_RETURN_ADDRESS);
		put_distance(writer, op_end(op), 0);
		PUT(writer, CODE_AFTER_RETURN_ADDRESS);
		put_jump(writer, op);
		break;
	case OP_JUMP:
	case OP_JUMP_INDIRECT:
		put_jump(writer, op);
		break;
	default:
		if (op->roles & ROLE_LOAD)
			put_load(writer, op);
		else
			put_as_it_is(writer, op, survey_bytes_of(writer->survey, op), op->field);
	}
}

static void put_first_sites(struct writer *writer, const struct op *op)
{
	const struct part *part = survey_part_of(writer->survey, op);

	if (op->roles & ROLE_DIVERT)
		put_site(writer, part->diversion, part->start);
	if (op->roles & ROLE_ENTER)
		put_site(writer, PLAN_ENTER, writer->function);
	if (op->roles & ROLE_LANDING) {
		PUT(writer, CODE_LEAVE_RED_ZONE);
		put_site(writer, PLAN_LANDING, writer->function);
		PUT(writer, CODE_ENTER_RED_ZONE);
	}
}

static void put_patch(struct writer *writer, struct plan_patch patch)
{
	memcpy(patch.original, binary_bytes(&writer->survey->binary, patch.address).data,
	       patch.size);
	buffer_put(&writer->parts[PLAN_PATCHES], &patch, sizeof(patch));
}

// Makes the way to the trampoline that is written next.
static void put_way_in(struct writer *writer, const struct op *first)
{
	uint32_t address = first->address;

	if (first->roles & ROLE_COPY) {
		g_hash_table_insert(writer->copies, GUINT_TO_POINTER(address),
				    GUINT_TO_POINTER(here(writer)));
		return;
	}
	if (first->roles & ROLE_HOP) {
		address = number_for(writer->survey->hops, address);
		put_patch(writer, (struct plan_patch){ first->address, address, PLAN_HOP_SIZE });
	}
	put_patch(writer, (struct plan_patch){ address, here(writer), PLAN_JUMP_SIZE });
}

static void put_window(struct writer *writer, const struct op *first, const struct op *last)
{
	bool has_moves = !(first->roles & (ROLE_COPY | ROLE_HOP));

	put_way_in(writer, first);
	put_first_sites(writer, first);
	for (const struct op *op = first; op <= last; op++) {
		struct plan_move move = { op->address, here(writer) };

		if (has_moves && op > first && op->address < first->address + PLAN_JUMP_SIZE)
			buffer_put(&writer->parts[PLAN_MOVES], &move, sizeof(move));
		if (op->roles & ROLE_INNER)
			g_hash_table_insert(writer->copies, GUINT_TO_POINTER(op->address),
					    GUINT_TO_POINTER(here(writer)));
		put_op(writer, op);
	}
	if (op_goes_on(last) && !op_is_call(last)) {
		PUT(writer, CODE_JUMP);
		put_destination(writer, op_end(last), last[1].part == last->part ? last + 1 : NULL);
	}
}

static void put_import(struct writer *writer, uint32_t slot)
{
	if (g_hash_table_contains(writer->imports, GUINT_TO_POINTER(slot)))
		return;
	g_hash_table_insert(writer->imports, GUINT_TO_POINTER(slot),
			    GUINT_TO_POINTER(here(writer)));
	put_site(writer, PLAN_ENTER, slot);
	put_site(writer, PLAN_EXIT, slot);
	PUT(writer, CODE_JUMP_BY_SLOT);
	put_distance(writer, slot, 0);
}

static void put_part(struct writer *writer, const struct part *part)
{
	EACH_OP (first, writer->survey, part) {
		if (!(first->roles & ROLE_FIRST))
			continue;

		const struct op *last = window_last(first);

		for (const struct op *op = first; op <= last; op++)
			if (op->roles & (ROLE_IMPORT | ROLE_LOAD))
				put_import(writer, op->target);
		if (!window_is_import(first, last)) {
			put_window(writer, first, last);
			continue;
		}
		put_patch(writer, (struct plan_patch){
					  .address = first->address,
					  .trampoline = number_for(writer->imports, first->target),
					  .size = first->size == PLAN_PATCH_MAX ? PLAN_PATCH_MAX
										: PLAN_JUMP_SIZE,
					  .is_call = op_is_call(first),
				  });
	}
}

static void link_copies(struct writer *writer)
{
	struct buffer *code = &writer->parts[PLAN_CODE];

	if (code->failed)
		return;
	EACH_ELEMENT (const struct link, link, writer->links) {
		uint32_t distance = number_for(writer->copies, link->address) - (link->offset + 4);

		memcpy(code->data + link->offset, &distance, sizeof(distance));
	}
}

static int compare_patches(const void *a, const void *b)
{
	return compare_u64(((const struct plan_patch *)a)->address,
			   ((const struct plan_patch *)b)->address);
}

uint32_t trampolines_write(struct survey *survey, struct buffer parts[PLAN_PARTS])
{
	g_autoptr(GHashTable) imports = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) copies = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) links = g_array_new(false, false, sizeof(struct link));
	struct writer writer = { survey, parts, imports, copies, links };

	EACH_ELEMENT (struct part, part, survey->parts) {
		const struct part *head = part_leader(part)->head;

		writer.function = head ? head->start : part->start;
		put_part(&writer, part);
	}
	link_copies(&writer);
	if (parts[PLAN_PATCHES].size)
		qsort(parts[PLAN_PATCHES].data,
		      parts[PLAN_PATCHES].size / sizeof(struct plan_patch),
		      sizeof(struct plan_patch), compare_patches);
	return g_hash_table_size(imports);
}
