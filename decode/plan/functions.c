#include "plan/functions.h"

#include "base/each.h"
#include "plan/tables.h"

#define LOOK_AHEAD_MAX 12

// What an indirect jump of a function can lead to.
struct inside {
	bool has_table, has_pointers, has_labels, takes_label, jumps_indirectly;
};

// Whether the code at @op uses the flags that it finds. A hook site would change them.
static bool needs_flags(const struct survey *survey, const struct op *op)
{
	for (size_t i = 0; i < LOOK_AHEAD_MAX; i++) {
		if (op->kind == OP_JUMP && op->to != NO_OP)
			op = &survey->ops[op->to];
		else if (op->traits & TRAIT_KEEPS_FLAGS)
			op++;
		else
			break;
	}
	return op->traits & TRAIT_READS_FLAGS;
}

// After a call that never returns comes code that has its flags from elsewhere.
static bool needs_flags_after(const struct survey *survey, const struct op *call)
{
	const struct op *op = call + 1;

	for (size_t i = 0; i < LOOK_AHEAD_MAX && op->kind == OP_NOP; i++)
		op++;
	return op->part == call->part && !(op->ways & WAY_BRANCH) && needs_flags(survey, op);
}

static bool is_head(const struct survey *survey, const struct part *part)
{
	const struct op *first = &survey->ops[part->first];

	if (!part->entry || !part->count || first->frame != FRAME_NONE)
		return false;
	// GCC may put a nop before the rules of a cold part that begins with a landing pad.
	if (first->kind == OP_NOP && part->count > 1 && first[1].frame != FRAME_NONE)
		return false;
	if (part->start == survey->binary.entry && !part->is_named)
		return false;
	// A cold part has one parent, and no name.
	if (part->is_named || part->has_many_jumpers)
		return true;
	return !part->is_cold && !part->is_branched_to && !needs_flags(survey, first);
}

// Whether @op changes the stack pointer in a way that the unwind rules do not tell of.
static bool upsets_stack(const struct op *op)
{
	const struct op *next = op + 1;

	if (op->frame == FRAME_ODD || (op->kind == OP_RETURN && op->frame != FRAME_NONE))
		return true;
	if (op->traits & TRAIT_LOADS_SP && op->frame != FRAME_BY_BASE)
		return true;
	if (next->part != op->part)
		return false;
	if (op->traits & TRAIT_POPS_BASE && op->frame == FRAME_BY_BASE &&
	    next->frame == FRAME_BY_BASE && !op_goes_on(next))
		return true;
	return op->traits & TRAIT_MOVES_SP && op->frame == FRAME_NONE && next->frame == FRAME_NONE;
}

// With a frame, a compiler's code ends anywhere that it knows cannot be reached.
static bool falls_out(const struct survey *survey, const struct part *part)
{
	const struct op *first = &survey->ops[part->first], *last = first + part->count - 1;
	const struct op *next = last + 1;

	while (last > first && last->kind == OP_NOP && !(last->ways & WAY_BRANCH))
		last--;
	if (!op_goes_on(last) || op_is_call(last) || last->traits & TRAIT_BREAKPOINT)
		return false;
	return last->frame == FRAME_NONE || (!op_is_filler(next) && next->kind != OP_UNKNOWN &&
					     !survey_part_of(survey, next)->entry);
}

// @flagged gets the parts whose callers use the flags that they return.
static void check_part(struct survey *survey, struct part *part, GPtrArray *flagged)
{
	if (falls_out(survey, part))
		part_doubt(part, DOUBT_FALLS);
	if (part->is_head && needs_flags(survey, &survey->ops[part->first]))
		part_doubt(part, DOUBT_FLAGS);
	if (!part->is_head && part->is_named)
		part->has_labels = true;
	EACH_OP (op, survey, part) {
		if (op->kind != OP_PADDING && upsets_stack(op))
			part_doubt(part, DOUBT_STACK);
		if (op->kind == OP_CALL && op->to != NO_OP && needs_flags_after(survey, op))
			g_ptr_array_add(flagged, survey_part_of(survey, &survey->ops[op->to]));
	}
}

// The flags may come from any code that those parts jump to.
static void spread_flags(struct survey *survey, GPtrArray *flagged)
{
	while (flagged->len) {
		struct part *part = g_ptr_array_steal_index_fast(flagged, flagged->len - 1);

		if (part->returns_flags || !part->entry)
			continue;
		part->returns_flags = true;
		part_doubt(part, DOUBT_FLAGS);
		EACH_OP (op, survey, part)
			if (op_is_direct_jump(op) && op->to != NO_OP)
				g_ptr_array_add(flagged,
						survey_part_of(survey, &survey->ops[op->to]));
	}
}

// Joins the two parts, unless @jump is a tail call.
static void follow_jump(struct survey *survey, struct part *from, const struct op *jump)
{
	const struct op *to = &survey->ops[jump->to];
	struct part *part = survey_part_of(survey, to);
	bool is_to_head = part->is_head && to->address == part->start;

	if (part == from)
		return;
	// For what cannot happen, a compiler may jump just past the end.
	if (from->entry && jump->frame != FRAME_NONE && to->address == from->end &&
	    (is_to_head || (!part->entry && op_is_filler(to))))
		return;
	if (!from->entry) {
		if (!is_to_head)
			part_doubt(part, DOUBT_SHARED);
	} else if (part->entry && !(is_to_head && jump->frame == FRAME_NONE)) {
		part_join(from, part);
	} else if (jump->frame != FRAME_NONE) {
		part_doubt(from, DOUBT_SHARED);
	} else if (needs_flags(survey, to)) {
		part_doubt(from, DOUBT_FLAGS);
	} else if (part->doubt == DOUBT_STACK && from->has_labels) {
		part_doubt(from, DOUBT_JUMP); // it may be a `goto` by way of a retpoline
	}
}

// Whether the library can work out where @jump goes, from the registers that a hook has saved.
static bool is_readable_exit(const struct survey *survey, const struct op *jump)
{
	const unsigned saved = 0x0fd7; // rax, rcx, rdx, rsp, rsi, rdi, and r8 to r11
	const uint8_t *bytes = survey_bytes_of(survey, jump), *modrm = bytes + jump->field;
	unsigned rex = 0, mode = *modrm >> 6, base = *modrm & 7, used = 0;

	bytes += *bytes == 0x3e; // notrack
	bytes += *bytes == 0xf2; // bnd
	if (*bytes >> 4 == 4)
		rex = *bytes++;
	if (bytes + 1 != modrm || jump->traits & TRAIT_RED_ZONE)
		return false;
	if (mode != 3 && base == 4) {
		used = 1u << ((modrm[1] >> 3 & 7) | (rex & 2) << 2);
		base = modrm[1] & 7;
	}
	if (mode || base != 5)
		used |= 1u << (base | (rex & 1) << 3);
	return !(used & ~saved);
}

static enum doubt judge_indirect(const struct survey *survey, const struct inside *inside,
				 struct op *jump)
{
	enum origin origin = tables_origin(survey, jump);
	bool has_switch = inside->has_table || inside->has_pointers;

	if (origin == ORIGIN_TABLE)
		return DOUBT_NONE;
	// A sum that starts from a label could lead anywhere.
	if (origin == ORIGIN_SUM)
		return inside->has_table && !inside->takes_label ? DOUBT_NONE : DOUBT_JUMP;
	if (jump->frame != FRAME_NONE) {
		if (origin == ORIGIN_UNKNOWN && inside->takes_label)
			return DOUBT_JUMP;
		return has_switch || inside->has_labels ? DOUBT_NONE : DOUBT_JUMP;
	}
	if ((origin == ORIGIN_UNKNOWN && has_switch) || !is_readable_exit(survey, jump) ||
	    (inside->has_labels && origin != ORIGIN_EPILOGUE && !(jump->roles & ROLE_IMPORT)))
		return DOUBT_JUMP;
	jump->roles |= ROLE_EXIT;
	return DOUBT_NONE;
}

static enum doubt judge_direct(struct survey *survey, struct part *head, struct op *jump)
{
	struct op *first = &survey->ops[head->first], *to = &survey->ops[jump->to];

	if (to == first || to == op_past_endbr(first))
		return DOUBT_LOOP;
	if (jump->frame == FRAME_NONE &&
	    part_leader(survey_part_of(survey, to)) != part_leader(head))
		jump->roles |= ROLE_EXIT;
	return DOUBT_NONE;
}

static void find_exits(struct survey *survey, struct part *leader, struct part *head)
{
	struct inside inside = { 0 };

	EACH_JOINED (part, leader) {
		inside.has_table |= part->has_table;
		inside.has_pointers |= part->has_pointers;
		inside.has_labels |= part->has_labels;
		inside.takes_label |= part->takes_label;
		inside.jumps_indirectly |= part->jumps_indirectly;
	}
	// An address inside that is not for jumping to may be that of data.
	if (inside.takes_label && !inside.jumps_indirectly)
		part_doubt(leader, DOUBT_DATA);
	EACH_JOINED (part, leader) {
		EACH_OP (op, survey, part) {
			if (op->kind == OP_RETURN)
				op->roles |= ROLE_EXIT;
			else if (op->kind == OP_JUMP_INDIRECT)
				part_doubt(leader, judge_indirect(survey, &inside, op));
			else if (head && op_is_direct_jump(op) && op->to != NO_OP)
				part_doubt(leader, judge_direct(survey, head, op));
		}
	}
}

static struct part *find_head(struct part *leader)
{
	EACH_JOINED (part, leader)
		if (part->is_head)
			return part;
	return NULL;
}

static void judge(struct survey *survey, struct part *leader, bool hooks)
{
	struct part *head = find_head(leader);

	leader->head = head;
	EACH_JOINED (part, leader) {
		part_doubt(leader, part->doubt);
		if (part->is_head && part != head)
			part_doubt(leader, DOUBT_SHARED);
		if (part->diversion)
			part_doubt(leader, DOUBT_DIVERTED);
	}
	find_exits(survey, leader, head);
	if (head && (hooks || head->is_chosen) && !leader->doubt) {
		struct op *entry = op_past_endbr(&survey->ops[head->first]);

		entry->roles |= ROLE_ENTER;
		entry->ways |= WAY_FIXED;
		return;
	}
	EACH_JOINED (part, leader)
		EACH_OP (op, survey, part)
			op->roles &= ~ROLE_EXIT;
}

static void list_joined(struct survey *survey)
{
	for (size_t i = survey->parts->len; i--;) {
		struct part *part = &g_array_index(survey->parts, struct part, i);
		struct part *leader = part_leader(part);

		if (part != leader) {
			part->next = leader->next;
			leader->next = part;
		}
	}
}

void functions_find(struct survey *survey, bool hooks)
{
	g_autoptr(GPtrArray) flagged = g_ptr_array_new();

	EACH_ELEMENT (struct part, part, survey->parts) {
		part->is_head = is_head(survey, part);
		if (part->entry && part->count)
			check_part(survey, part, flagged);
	}
	spread_flags(survey, flagged);
	for (const struct op *op = survey->ops; op < survey->ops + survey->op_count; op++)
		if (op_is_direct_jump(op) && op->to != NO_OP)
			follow_jump(survey, survey_part_of(survey, op), op);
	list_joined(survey);
	EACH_ELEMENT (struct part, part, survey->parts) {
		if (!part->entry)
			part->doubt = DOUBT_NO_TABLE;
		else if (part->leader == part)
			judge(survey, part, hooks);
	}
}
