/*
 * One ring, as in librec/common/ring/ring.h: its thread, signal handlers on that thread, the
 * flusher, and a death that may come between any two steps.
 *
 * The claim: the file, followed by what recovery finds in the ring, is exactly the records that
 * were committed, in order, each once, either as itself or counted in a gap.
 *
 * Each statement is one load or store of shared memory, and they interleave in every way. Weaker
 * orders are not modelled: the ORDER comments in the code say which pairs rule them out.
 * -DWAIT models REC_FULL=wait. With or without it, -DJOURNAL changes segments outside a guard, and
 * -DRESERVES has no restartable sequences. -DNESTS is -DRESERVES with a handler that is itself
 * interrupted. To afford the signals that this takes, a guard and a pass of the flusher are one
 * step each, and the thread is interrupted only as it is about to store.
 *
 * Each -DNO_... removes one step, and must break the claim. One that begins with the name of a
 * variant belongs to that.
 */
#if (defined(JOURNAL) || defined(RESERVES)) && !defined(WAIT)
#define SEGMENTS 3	/* so that it sheds after few records */
#else
#define SEGMENTS 4
#endif
#define CAPACITY 2
#define PINS 2
#if defined(NESTS)
#define RESERVES
#define RECORDS 1
#define SIGNALS 6
#elif defined(RESERVES) && defined(WAIT)
#define RECORDS 1
#define SIGNALS 3
#elif defined(RESERVES)
#define RECORDS 2
#define SIGNALS 2
#elif defined(JOURNAL)
#define RECORDS 4
#define SIGNALS 1
#else
#define RECORDS 6
#define SIGNALS 1
#endif

#ifdef NESTS
#define LEVELS 2
#define COARSE atomic
#define MAY_FLUSH (blocked || ALL_RECORDED) /* only a guard looks at what it has done */
#define MAY_SIGNAL (level > 0 || storing)
#define HANDLERS_RECORD (RECORDS + level)
#else
#define LEVELS 1
#define COARSE
#define MAY_FLUSH true
#define MAY_SIGNAL true
#define HANDLERS_RECORD (RECORDS + signals)
#endif

#define NONE 0		/* segments count from 1 */
#define CLAIMED 8
#define SEGMENT(link) ((link) & 7)
#define GAP 64		/* plus the number of records that it stands for */
#define WEIGHT(record) ((record) > GAP -> (record) - GAP : 1)
#define BIT(segment) (1 << ((segment) - 1))
#define MAX(a, b) ((a) > (b) -> (a) : (b))
#ifdef NO_RESERVES_NEW_SEGMENT
#define IS_RESERVED false
#else
#define IS_RESERVED (reservation == write_pos + 1)
#endif
#define ALL_RECORDED (finished && signals == SIGNALS && level == 0)
#define NEEDS_ROOM (write_pos == limit || IS_RESERVED)
#define SLOT(segment, pos) slots[((segment) - 1) * CAPACITY + (pos) - start[segment]]

/* The ring file. */
byte slots[SEGMENTS * CAPACITY];
byte next[SEGMENTS + 1], start[SEGMENTS + 1], stop[SEGMENTS + 1];
byte write_pos, read_pos, read_segment = 1;

/* The trace file: how many records it accounts for, and where in the ring its last chunk ends. */
byte file_count, file_pos;

/* The lane. `free` has a bit for each segment. */
byte current = 1, previous, oldest = 1, limit = CAPACITY, free = (1 << SEGMENTS) - 2;

/* A probe's reservation, and those that have become pins. */
byte reservation, pin_reservation[PINS], pinned[PINS], pin_turn;
bool parked[PINS];

/* The journal. Its stores are made as `progress` goes through a period. */
#define PERIOD 7
byte progress, journal_full, journal_next, journal_pos;

/* The kernel. `level` handlers are running. */
bool blocked, in_sequence, aborted;
byte level;

/* Known to the model alone. */
byte history[RECORDS + SIGNALS], committed, signals;
bool storing, finished;

inline take_free(segment) {
	atomic {
		segment = (free & 1 -> 1 : (free & 2 -> 2 : (free & 4 -> 3 : 4)));
		free = free & ~BIT(segment);
		next[segment] = NONE
	}
}

inline commit(pos, record) {
	write_pos = pos + 1;
	history[committed] = record;
	committed++
}

/* These four are parts of atomic steps. Wiping what nobody may read makes for fewer states. */
inline set_free(segment) {
	slots[(segment - 1) * CAPACITY] = 0;
	slots[(segment - 1) * CAPACITY + 1] = 0;
	start[segment] = 0;
	stop[segment] = 0;
	free = free | BIT(segment)
}

inline push_free(segment) {
	if
	:: pinned[0] == segment -> parked[0] = true
	:: pinned[1] == segment -> parked[1] = true
	:: else -> set_free(segment)
	fi
}

inline unpin(pin) {
	if :: parked[pin] -> set_free(pinned[pin]) :: else fi;
	pin_reservation[pin] = 0;
	pinned[pin] = NONE;
	parked[pin] = false
}

inline pin_if_reserved() {
	if
	:: IS_RESERVED ->
#ifdef NO_NESTS_FREE_PIN
		pin_turn = (pin_turn + 1) % PINS;
#else
		pin_turn = (pin_reservation[1] < pin_reservation[0] -> 1 : 0);
#endif
#ifndef NO_NESTS_PIN
		unpin(pin_turn);
		pin_reservation[pin_turn] = reservation;
		pinned[pin_turn] = current;
#endif
#ifndef NO_NESTS_FREE_PIN
		pin_turn = 0;
#endif
		reservation = 0
	:: else
	fi
}

inline reclaim() {
#ifdef RESERVES
	atomic {
		if :: pin_reservation[0] == 0 -> unpin(0) :: else fi;
		if :: pin_reservation[1] == 0 -> unpin(1) :: else fi
	};
#endif
#ifdef NO_WAIT_FOR_RELEASE
	unread = current;
#else
	unread = read_segment;
#endif
	atomic {
		do
		:: oldest != unread ->
			push_free(oldest);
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
	atomic { pin_if_reserved(); previous = current; current = spare; limit = write_pos + CAPACITY }
}

/* The open segment becomes one gap, in a copy that ends at the same position. */
inline shed() {
	take_free(spare);
	start[spare] = write_pos - 1;
	SLOT(spare, write_pos - 1) = GAP + WEIGHT(SLOT(current, write_pos - 1)) +
		(write_pos - start[current] > 1 -> WEIGHT(SLOT(current, write_pos - 2)) : 0);
	atomic {
		if
		:: next[previous] == current ->
			next[previous] = spare;
			pin_if_reserved();
#ifdef NO_NESTS_PARK_SHED
			set_free(current);
#else
			push_free(current);
#endif
			current = spare;
			limit = write_pos - 1 + CAPACITY
		:: else -> set_free(spare)
		fi
	}
}

inline make_room() {
	reclaim();
#ifdef WAIT
	do
	:: free != 0 -> break
	:: free == 0 && read_segment != oldest -> reclaim()
	:: free == 0 && read_segment == oldest && read_pos == write_pos -> assert(false) /* for ever */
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
		:: NEEDS_ROOM && (previous == NONE || next[previous] & CLAIMED) -> advance()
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
	room = reservation <= pos;
#ifndef NO_NESTS_FRESH_POSITION
	room = room && write_pos == pos;
#endif
	if
	:: !room
	:: else ->
		reservation = pos + 1;
		atomic { segment = current; at = (segment - 1) * CAPACITY + pos - start[segment] };
		room = pos < limit;
#ifndef NO_RESERVES_RECHECK
		room = room && write_pos == pos;
#endif
#ifdef NESTS
		storing = true;
#endif
		atomic { if :: room -> slots[at] = record :: else fi; storing = storing && level > 0 };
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
			atomic {
				if :: pin_reservation[0] == pos + 1 -> pin_reservation[0] = 0 :: else fi;
				if :: pin_reservation[1] == pos + 1 -> pin_reservation[1] = 0 :: else fi
			}
		fi
	fi;
	at = 0
}

/* The store that `progress` has come to. */
inline journal_store() {
	if
	:: progress % PERIOD == 1 ->
		free = free & ~BIT(journal_next); previous = journal_full; current = journal_next
	:: progress % PERIOD == 2 -> start[journal_next] = journal_pos
	:: progress % PERIOD == 3 -> next[journal_next] = NONE
	:: progress % PERIOD == 4 -> stop[journal_full] = journal_pos
	:: progress % PERIOD == 5 -> next[journal_full] = journal_next
	:: progress % PERIOD == 6 -> limit = journal_pos + CAPACITY
	fi
}

/*
 * Each step is a restartable sequence, which compares `progress` with `at`. One that is abandoned
 * after its store has made no progress, so the store is made again.
 */
inline renew() {
	at = progress;
	if
	:: at % PERIOD == 0 ->
		limit = 0;
		pos = write_pos;
		segment = current;
		spare = (free & 1 -> 1 : (free & 2 -> 2 : (free & 4 -> 3 : (free & 8 -> 4 : NONE))));
#ifndef WAIT
		spare = ((free & (free - 1)) != 0 -> spare : NONE);
#endif
		atomic {
			if
			/* Any record may be too large for what is left, but not for an empty segment. */
			:: spare != NONE && pos > start[segment] && progress == at ->
				journal_full = segment; journal_next = spare; journal_pos = pos; progress++; at++
			:: else -> at = 0
			fi
		};
		do
		:: atomic { at % PERIOD != 0 && progress == at -> journal_store() };
			if
			:: atomic { progress == at -> progress++; at++ }
			:: true -> break
			fi
		:: true -> break
		od
	:: else
	fi;
	at = 0
}

inline finish_journal() {
#ifndef NO_JOURNAL_FINISH
	do
	:: progress % PERIOD != 0 -> journal_store(); progress++
	:: else -> break
	od;
#endif
#ifndef NO_JOURNAL_PROGRESS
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
#ifdef JOURNAL
	/* Any sequence of a journal may also be given up because the thread is preempted. */
	if :: !room -> renew(); store_in_sequence(record) :: true fi;
#endif
	/* The slow path, inside a guard. With no room even then, the record is an overrun. */
	if
	:: room
	:: else ->
#ifndef NO_GUARD
		blocked = true;
#endif
		COARSE {
#ifdef JOURNAL
			finish_journal();
#endif
			if :: NEEDS_ROOM -> make_room() :: else fi;
			pos = write_pos;
			if
			:: pos < limit && !IS_RESERVED -> SLOT(current, pos) = record; atomic { commit(pos, record) }
			:: else
			fi
		}
	fi;
	atomic { blocked = false; pos = 0; segment = 0; spare = 0; room = false }
}

active proctype thread() provided (level == 0)
{
	byte number, pos, segment, spare, unread, at;
	bool room;

	for (number : 1 .. RECORDS) {
		probe(number)
	}
	finished = true
}

/* Each interrupts the process before it, so its _pid is the level that it runs at. */
active [LEVELS] proctype handler() provided (level <= _pid)
{
	byte number, pos, segment, spare, unread, at;
	bool room, interrupted;

end:	do
	:: atomic {
			!blocked && level == _pid - 1 && signals < SIGNALS && MAY_SIGNAL ->
			level++;
			signals++;
			number = HANDLERS_RECORD;
			interrupted = in_sequence || aborted;
			aborted = false
		};
		probe(number);
		atomic {
#ifndef NO_ABORT
			aborted = interrupted;
#endif
			interrupted = false;
			number = 0;
			level--
		}
	od
}

/* Accounts for the record at `pos` of `segment`, as the next after `count` others. */
inline account(count) {
	assert(pos - start[segment] < CAPACITY);
	assert(SLOT(segment, pos) > GAP || (count < committed && SLOT(segment, pos) == history[count]));
	count = count + WEIGHT(SLOT(segment, pos));
	pos++
}

/* A reader that holds older segments leaves the open one alone. Only journals depend on that. */
#ifdef NO_JOURNAL_LEAVE_OPEN
#define MAY_CLAIM true
#elif defined(JOURNAL)
#define MAY_CLAIM (pos == file_pos || next[SEGMENT(link)] != NONE)
#else
#define MAY_CLAIM true
#endif

active proctype flusher()
{
	byte segment = 1, pos, count, seen, link, until;

	do
	:: pos == write_pos && ALL_RECORDED -> break
	:: COARSE { pos < write_pos && MAY_FLUSH ->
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
			:: link != NONE && MAY_CLAIM ->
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
		atomic {
			do
			:: file_count < count -> history[file_count] = 0; file_count++
			:: else -> break
			od;
			file_pos = pos; link = 0; until = 0
		};
		read_segment = segment;
		read_pos = pos
	}
	od;
	assert(file_count == committed)
}

/* Recovery, from whatever state the others have reached. It changes nothing, so they go on. */
active proctype death()
{
	byte segment, pos, count;

	do
	:: d_step {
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
	od
}
