#include "flush/children.h"

#include "common/base/file.h"
#include "common/base/now.h"

// Of each kind of entry, in one file: some 10,000. A flight recorder's file must not grow for ever.
#define ENTRIES_SIZE_MAX (160u << 10)
#define LOOK_NS 250000000
// Looks take at most one part in this many of a processor.
#define LOOK_SHARE 20
// The rings wait while the flusher looks, so it goes back to them after this long.
#define SLICE_NS 500000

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

	retention_enforce(children->retention, &entries);
	add_entries(rounds, &children->removed, &entries);
}

static void take_step(struct children *children, struct rounds *rounds, struct buffer *entries)
{
	struct sweep *sweep = &children->sweep;

	atomic_fetch_add(&rounds->output.progress, 1);
	if (!sweep->is_open) {
		survey_step(&children->survey, entries);
	} else if (!sweep_step(sweep, children->retention.target->run, rounds->recording->id)) {
		children->has_change |= sweep->living != children->living;
		children->living = sweep->living;
	}
}

static void look(struct children *children, struct rounds *rounds, bool ends)
{
	// A file that stayed open in the program's table could be closed by it.
	bool pauses = !ends && rounds->output.sink->private_table;
	// Not by the clock, or a stall would put the next look off for twenty times as long.
	uint64_t spent_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t pause_ns = pauses ? clock_now_ns() + SLICE_NS : UINT64_MAX;
	AUTO_BUFFER struct buffer entries = { 0 };

	do {
		take_step(children, rounds, &entries);
		if (!children->sweep.is_open && children->has_change) {
			children->has_change = false;
			survey_end(&children->survey);
			survey_begin(&children->survey, children->retention);
		}
	} while (children_are_looked_at(children) && clock_now_ns() < pause_ns);
	add_entries(rounds, &children->removed, &entries);
	children->spent_ns += clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - spent_ns;
	children->look_ns = clock_now_ns() + max_u64(LOOK_NS, LOOK_SHARE * children->spent_ns);
}

static bool is_look_due(const struct children *children, const struct rounds *rounds, bool ends)
{
	// Opening a file in the program's table would take a number from it. New children recover
	// the rings of old ones too.
	if (!(children->has_news || children->living) ||
	    (!rounds->output.sink->private_table && children->retention.size == RETAIN_ALL))
		return false;
	return ends || (!children_are_looked_at(children) && clock_now_ns() >= children->look_ns);
}

void children_tend(struct children *children, struct rounds *rounds, bool ends)
{
	if (children->rotations != rounds->output.rotations)
		children->listed = children->removed = 0;
	children->rotations = rounds->output.rotations;
	list_new(children, rounds);
	// A sweep that is under way may have passed a child that has ended since.
	children->has_news |= ends && children->sweep.is_open;
	if (is_look_due(children, rounds, ends)) {
		children->has_change |= children->has_news;
		children->has_news = false;
		children->spent_ns = 0;
		sweep_end(&children->sweep);
		sweep_begin(&children->sweep, children->ring_dir);
	} else if (!children_are_looked_at(children)) {
		return;
	}
	look(children, rounds, ends);
}
