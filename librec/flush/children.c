#include "flush/children.h"

#include "common/base/file.h"
#include "common/recover/orphans.h"
#include "common/recover/retain.h"

// Of each kind of entry, in one file: some 10,000. A flight recorder's file must not grow for ever.
#define ENTRIES_SIZE_MAX (160u << 10)
#define LOOK_NS 250000000
// The rings wait during a look, so looks take at most one part in this many of the time.
#define LOOK_SHARE 20

static void add_entries(struct rounds *rounds, uint64_t *size, const struct buffer *entries)
{
	if (*size >= ENTRIES_SIZE_MAX || entries->failed)
		return;
	*size += entries->size;
	output_add_entries(&rounds->output, rounds_encoder(rounds), buffer_text(entries));
}

static void list_new(struct children *children, struct rounds *rounds)
{
	struct family *family = ring_file_family(rounds->mapping->header);
	AUTO_BUFFER struct buffer entries = { 0 };
	struct child_entry child;

	for (size_t i = 0; i < FAMILY_LINES; i++) {
		if (!family_peek(family, i, &child))
			continue;
		entry_put(&entries, ENTRY_CHILD, &child);
		children->has_news |= !!child.id;
		atomic_store(&family->lines[i].pid, 0);
	}
	add_entries(rounds, &children->listed, &entries);
}

void children_retain(struct children *children, struct rounds *rounds)
{
	AUTO_BUFFER struct buffer entries = { 0 };

	retain_at_most(children->target, children->retain, &entries);
	add_entries(rounds, &children->removed, &entries);
}

void children_tend(struct children *children, struct rounds *rounds, bool ends)
{
	if (children->rotations != rounds->output.rotations)
		children->listed = children->removed = 0;
	children->rotations = rounds->output.rotations;
	list_new(children, rounds);
	// Opening a file in the program's table would take a number from it. New children recover
	// the rings of old ones too.
	if (!(children->has_news || children->living) ||
	    (!rounds->output.sink->private_table && children->retain == RETAIN_ALL))
		return;

	uint64_t start = clock_now_ns();

	if (start < children->look_ns && !ends)
		return;

	unsigned living = orphans_recover_run(children->ring_dir, children->target->run,
					      rounds->recording->id);

	if (children->has_news || living != children->living)
		children_retain(children, rounds);
	children->has_news = false;
	children->living = living;
	children->look_ns = start + max_u64(LOOK_NS, LOOK_SHARE * (clock_now_ns() - start));
}
