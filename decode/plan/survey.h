// The *survey* is all that the planner knows of a file's code. Each of the planner's files adds to
// it.
//
// The code is cut into *parts*: one for each unwind entry, and one for each stretch between them. A
// function is a *head*, the part that is called, with the cold parts that the compiler split off.
#pragma once

#include "common/elf/symtab.h"
#include "common/plan/plan.h"
#include "plan/op.h"
#include "plan/unwind.h"

// Why a function is left alone. A higher one takes the place of a lower.
enum doubt {
	DOUBT_NONE,
	DOUBT_ENTRY_ROOM,
	DOUBT_EXIT_ROOM,
	DOUBT_LOOP,
	DOUBT_DIVERTED,
	DOUBT_FLAGS,
	DOUBT_FALLS,
	DOUBT_SHARED,
	// From here on, some ways in may be unknown.
	DOUBT_JUMP,
	DOUBT_STACK,
	DOUBT_NO_TABLE,
	// And here the ops may be none.
	DOUBT_DATA,
	DOUBTS,
};

struct part {
	uint32_t start, end;
	uint32_t first, count;            // its ops
	const struct unwind_entry *entry; // NULL for other code, and for the linker's stubs
	const struct symbol *symbol;
	struct part *leader; // of the parts that are joined: see part_leader()
	struct part *next;   // from the leader on, they are a list
	struct part *head;   // in a leader: the first head in that list, if there is one
	struct part *jumper; // another part that jumps to its start
	enum doubt doubt;
	enum plan_site_kind diversion; // if an op has ROLE_DIVERT
	bool is_head;
	bool is_chosen; // to be traced, although the file has hooks
	bool is_named;  // by a call, a pointer or a symbol
	bool is_cold;   // by its symbol, or by the way that it is entered
	bool is_branched_to, has_many_jumpers;
	bool uses_red_zone, jumps_indirectly, returns_flags;
	bool has_table;    // of distances, for a `switch`
	bool has_pointers; // to its inside, in a table of addresses for a `switch`
	bool has_labels;   // other pointers to its inside
	bool takes_label;  // and code works one out
};

struct survey {
	struct binary binary;
	struct symtab symtab;
	GArray *entries; // of struct unwind_entry
	GArray *parts;   // of struct part, by address
	struct op *ops;  // by address. One of OP_UNKNOWN lies before them, and one after
	uint32_t op_count;
	struct buffer op_memory;
	GHashTable *hops; // the address that each hop leads to, by its own
	bool has_chosen;  // parts
	// How many more rows of tables may be read. Tables that overlap could take for ever.
	int64_t patience;
	bool diverts_locks;
};

#define EACH_OP(item, survey, whole)                           \
	for (struct op *item = (survey)->ops + (whole)->first, \
		       *item##_stop = item + (whole)->count;   \
	     item < item##_stop; item++)
#define EACH_JOINED(item, leader) for (struct part *item = (leader); item; item = item->next)

// Lists the parts. Return: NULL, or why @file cannot be traced.
const char *survey_init(struct survey *survey, struct text file);
void survey_deinit(struct survey *survey);
// Reads the ops of all parts, or only those of diversions and the padding after them.
// Return: false if there is no memory for them.
bool survey_decode(struct survey *survey, bool only_diversions);

// The part or the op that covers @address, or NULL.
struct part *survey_part_at(const struct survey *survey, uint64_t address);
struct op *survey_op_at(const struct survey *survey, uint64_t address);

static inline struct part *survey_part_of(const struct survey *survey, const struct op *op)
{
	return &g_array_index(survey->parts, struct part, op->part);
}

static inline const uint8_t *survey_bytes_of(const struct survey *survey, const struct op *op)
{
	return (const uint8_t *)binary_bytes(&survey->binary, op->address).data;
}

// Where a hook goes for control that comes to @op: after any endbr64.
static inline struct op *op_past_endbr(struct op *op)
{
	return op->kind == OP_ENDBR && op[1].part == op->part ? op + 1 : op;
}

static inline void part_doubt(struct part *part, enum doubt doubt)
{
	part->doubt = MAX(part->doubt, doubt);
}

// Parts are joined if control passes between them other than by a call or a tail call.
void part_join(struct part *one, struct part *other);
// The first of the parts that are joined with @part.
struct part *part_leader(struct part *part);
