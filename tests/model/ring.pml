/*
 * One ring, as in librec/common/ring/ring.h: its thread, a signal handler on that thread, the
 * flusher, and a death that may come between any two steps.
 *
 * The claim: the file, followed by what recovery finds in the ring, is exactly the records that
 * were committed, in order, each once, either as itself or counted in a gap.
 *
 * Each statement is one load or store of shared memory, and they interleave in every way. Weaker
 * orders are not modelled: the ORDER comments in the code say which pairs rule them out.
 * -DWAIT models REC_FULL=wait. With it, -DPLANS changes segments outside a guard, and -DRESERVES has
 * no restartable sequences. Each -DNO_... removes one step, and must break the claim. One that
 * begins with the name of a variant belongs to that.
 */
#define SEGMENTS 4
#define CAPACITY 2
#if defined(RESERVES)
#define RECORDS 1
#define SIGNALS 3
#elif defined(PLANS)
#define RECORDS 3
#define SIGNALS 1
#else
#define RECORDS 6
#define SIGNALS 1
#endif

#define NONE 0		/* segments count from 1 */
#define CLAIMED 8
#define SEGMENT(link) ((link) & 7)
#define GAP 64		/* plus the number of records that it stands for */
#define WEIGHT(record) ((record) > GAP -> (record) - GAP : 1)
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#define SLOT(segment, pos) slots[((segment) - 1) * CAPACITY + (pos) - start[segment]]

/* The ring file. */
byte slots[SEGMENTS * CAPACITY];
byte next[SEGMENTS + 1], start[SEGMENTS + 1], stop[SEGMENTS + 1];
byte write_pos, read_pos, read_segment = 1;

/* The trace file: how many records it accounts for, and where in the ring its last chunk ends. */
byte file_count, file_pos;

/* The lane. `free` has a bit for each segment. */
byte current = 1, previous, oldest = 1, limit = CAPACITY, free = 2 + 4 + 8;

/* A probe's reservation, and the segment that is pinned for it. */
byte reservation, pin_reservation, pinned;

/* The plan. Its stores are made as `progress` goes through a period. */
#define PERIOD 7
byte progress, plan_full, plan_next, plan_pos;

/* The kernel. */
bool blocked, in_handler, in_sequence, aborted;

/* Known to the model alone. */
byte history[RECORDS + SIGNALS], committed, recording = 2;

inline take_free(segment) {
	atomic {
		segment = (free & 1 -> 1 : (free & 2 -> 2 : (free & 4 -> 3 : 4)));
		free = free & ~(1 << (segment - 1));
		next[segment] = NONE
	}
}

inline commit(pos, record) {
	write_pos = pos + 1;
	history[committed] = record;
	committed++
}

inline reclaim() {
	atomic {
		if
		:: pinned != NONE && pin_reservation == 0 ->
			/* It is free unless it is still in the queue. */
			unread = oldest;
			do
			:: unread != pinned && unread != current -> unread = SEGMENT(next[unread])
			:: else -> break
			od;
			if :: unread != pinned -> free = free | 1 << (pinned - 1) :: else fi;
			pinned = NONE
		:: else
		fi
	};
#ifdef NO_WAIT_FOR_RELEASE
	unread = current;
#else
	unread = read_segment;
#endif
	atomic {
		do
		:: oldest != unread ->
			if :: oldest != pinned -> free = free | 1 << (oldest - 1) :: else fi;
			previous = (previous == oldest -> NONE : previous);
			oldest = SEGMENT(next[oldest])
		:: else -> break
		od;
		unread = 0
	}
}

inline advance() {
	take_free(spare);
#ifdef NO_SEAL_BEFORE_LINK
	next[current] = spare;
#endif
	stop[current] = write_pos;
	start[spare] = write_pos;
#ifndef NO_SEAL_BEFORE_LINK
	next[current] = spare;
#endif
	atomic { previous = current; current = spare; limit = write_pos + CAPACITY }
}

/* The full segment becomes one gap, in a copy that ends at the same position. */
inline shed() {
	take_free(spare);
	start[spare] = write_pos - 1;
	SLOT(spare, write_pos - 1) =
		GAP + WEIGHT(SLOT(current, write_pos - 1)) + WEIGHT(SLOT(current, write_pos - 2));
	atomic {
		if
		:: next[previous] == current ->
			next[previous] = spare;
			free = free | 1 << (current - 1);
			current = spare;
			limit = write_pos - 1 + CAPACITY
		:: else -> free = free | 1 << (spare - 1)
		fi
	}
}

inline make_room() {
	reclaim();
#ifdef WAIT
	do
	:: free != 0 -> break
	:: free == 0 && read_segment != oldest -> reclaim()
	od;
	advance()
#else
	/* The last free segment is kept for shedding. */
	if
	:: (free & (free - 1)) != 0 -> advance()
	:: free != 0 && (free & (free - 1)) == 0 ->
		if
		:: previous != NONE -> shed()
		:: else
		fi;
		if
		:: write_pos == limit && (previous == NONE || next[previous] & CLAIMED) -> advance()
		:: else
		fi
	:: else
	fi
#endif
}

inline store_in_sequence(record) {
	/* The restartable sequence. A signal makes the kernel abandon it. */
	atomic { in_sequence = true; pos = write_pos; segment = current; room = pos < limit };
#ifdef NO_STORE_BEFORE_COMMIT
	atomic { if :: room && !aborted -> commit(pos, record) :: else -> room = false fi };
	atomic { if :: room -> SLOT(segment, pos) = record :: else fi; in_sequence = false; aborted = false };
#else
	atomic { if :: room && !aborted -> SLOT(segment, pos) = record :: else fi };
	atomic {
		room = room && !aborted;
		if :: room -> commit(pos, record) :: else fi;
		in_sequence = false;
		aborted = false
	};
#endif
}

inline store_by_reservation(record) {
	pos = write_pos;
	if
	:: reservation > pos -> room = false
	:: else ->
		reservation = pos + 1;
		atomic { segment = current; at = (segment - 1) * CAPACITY + pos - start[segment] };
		room = pos < limit;
#ifndef NO_RESERVES_RECHECK
		room = room && write_pos == pos;
#endif
		if :: room -> slots[at] = record :: else fi;
		atomic {
#ifndef NO_RESERVES_COMPARE
			room = room && write_pos == pos;
#endif
			if :: room -> commit(pos, record) :: else fi
		};
		if
		:: room
		:: else ->
			reservation = 0;
			atomic { if :: pin_reservation == pos + 1 -> pin_reservation = 0 :: else fi }
		fi
	fi;
	at = 0
}

/* The store that `progress` has come to. */
inline planned_store() {
	if
	:: progress % PERIOD == 1 ->
		free = free & ~(1 << (plan_next - 1)); previous = plan_full; current = plan_next
	:: progress % PERIOD == 2 -> start[plan_next] = plan_pos
	:: progress % PERIOD == 3 -> next[plan_next] = NONE
	:: progress % PERIOD == 4 -> stop[plan_full] = plan_pos
	:: progress % PERIOD == 5 -> next[plan_full] = plan_next
	:: progress % PERIOD == 6 -> limit = plan_pos + CAPACITY
	fi;
	progress++
}

/* Each atomic step is a restartable sequence, which compares `progress` with `at`. */
inline renew() {
	at = progress;
	if
	:: at % PERIOD == 0 ->
		limit = 0;
		pos = write_pos;
		segment = current;
		spare = (free & 1 -> 1 : (free & 2 -> 2 : (free & 4 -> 3 : (free & 8 -> 4 : NONE))));
		atomic {
			if
			:: spare != NONE && progress == at ->
				plan_full = segment; plan_next = spare; plan_pos = pos; progress++; at++
			:: else -> at = 0
			fi
		};
		do
		:: atomic { at % PERIOD != 0 && progress == at -> planned_store(); at++ }
		:: true -> break
		od
	:: else
	fi;
	at = 0
}

inline finish_plan() {
#ifndef NO_PLANS_FINISH
	do
	:: progress % PERIOD != 0 -> planned_store()
	:: else -> break
	od;
#endif
#ifndef NO_PLANS_PROGRESS
	progress = progress + PERIOD - progress % PERIOD;
#endif
	limit = start[current] + CAPACITY
}

inline probe(record) {
#ifdef RESERVES
	store_by_reservation(record);
#else
	store_in_sequence(record);
#endif
#ifdef PLANS
	/* Any sequence of a plan may also be given up because the thread is preempted. */
	if :: !room -> renew(); store_in_sequence(record) :: true fi;
#endif
	/* The slow path, inside a guard. With no room even then, the record is an overrun. */
	if
	:: room
	:: else ->
#ifndef NO_GUARD
		blocked = true;
#endif
#ifdef PLANS
		finish_plan();
#endif
		if
#ifndef NO_RESERVES_NEW_SEGMENT
		:: reservation == write_pos + 1 ->
#ifndef NO_RESERVES_PIN
			atomic { pinned = current; pin_reservation = reservation };
#endif
			reservation = 0;
			make_room()
#endif
		:: else ->
			if :: write_pos == limit -> make_room() :: else fi
		fi;
		pos = write_pos;
		if
		:: pos < limit -> SLOT(current, pos) = record; atomic { commit(pos, record) }
		:: else
		fi
	fi;
	atomic { blocked = false; pos = 0; segment = 0; spare = 0; room = false }
}

active proctype thread() provided (!in_handler)
{
	byte number, pos, segment, spare, unread, at;
	bool room;

	for (number : 1 .. RECORDS) {
		probe(number)
	}
	recording--
}

active proctype handler()
{
	byte number, pos, segment, spare, unread, at;
	bool room, interrupted;

	for (number : RECORDS + 1 .. RECORDS + SIGNALS) {
		atomic { !blocked -> in_handler = true; interrupted = in_sequence || aborted; aborted = false };
		probe(number);
		atomic {
#ifndef NO_ABORT
			aborted = interrupted;
#endif
			in_handler = false;
			interrupted = false
		}
	}
	recording--
}

/* Accounts for the record at `pos` of `segment`, as the next after `count` others. */
inline account(count) {
	assert(pos - start[segment] < CAPACITY);
	assert(SLOT(segment, pos) > GAP || (count < committed && SLOT(segment, pos) == history[count]));
	count = count + WEIGHT(SLOT(segment, pos));
	pos++
}

active proctype flusher()
{
	byte segment = 1, pos, count, seen, link, until;

	do
	:: pos == write_pos && recording == 0 -> break
	:: pos < write_pos ->
		do
		:: pos != file_pos -> break /* the segment just claimed would not fit the batch */
		::
#ifdef NO_PEEK_BEFORE_NEXT
			link = next[segment];
			seen = write_pos;
#else
			seen = write_pos;
			link = next[segment];
#endif
			atomic {
				pos = MAX(pos, start[segment]);
				until = (link != NONE -> stop[segment] : seen);
				seen = 0
			};
			do
			:: atomic { pos < until -> account(count) }
			:: else -> break
			od;
			if
			:: link == NONE -> break
			:: link != NONE && pos != file_pos -> break /* the batch is large enough */
			:: link != NONE ->
#ifdef NO_CLAIM
				segment = SEGMENT(next[segment])
#else
				atomic {
					link = next[segment];
					next[segment] = link | CLAIMED;
					segment = SEGMENT(link)
				}
#endif
			fi
		od;
#ifdef NO_WRITE_BEFORE_RELEASE
		read_segment = segment;
#endif
		/* Its checksum makes a chunk all there or not at all. */
		atomic { file_count = count; file_pos = pos; link = 0; until = 0 };
		read_segment = segment;
		read_pos = pos
	od;
	assert(file_count == committed)
}

/* Recovery, from whatever state the others have reached. */
active proctype death()
{
	byte segment, pos, count;

	d_step {
		assert(file_pos >= read_pos);
		segment = read_segment;
		count = file_count;
#ifdef NO_SKIP_OF_WRITTEN
		pos = read_pos;
#else
		pos = file_pos;
#endif
		do
		:: segment == NONE -> break
		:: else ->
			pos = MAX(pos, start[segment]);
			do
			:: pos < (next[segment] != NONE -> stop[segment] : write_pos) -> account(count)
			:: else -> break
			od;
			segment = SEGMENT(next[segment])
		od;
		assert(count == committed);
		pos = 0;
		count = 0
	}
}
