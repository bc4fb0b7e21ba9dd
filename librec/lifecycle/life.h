// What the files of this folder share.
#pragma once

#include "lifecycle/recorder.h"
#include "thread/guard.h"

struct life {
	struct recorder *current;
	struct mutex control;
	// The process that has started a recording or a back end, or 0. It also tells a child of
	// vfork().
	_Atomic pid_t starter;

	// Under `control`:
	bool born;
	bool is_apart;    // this copy of the library is in a namespace of dlmopen()
	bool start_due;   // a forked child starts at its first probe: most only call exec
	bool is_left_out; // this is a forked child, and REC_CHILDREN is off
	struct settings settings;
	struct output_path target;
	struct family *family; // of the nearest ancestor that records, until this child has started
	struct guard fork_guard;
	struct heritage *fork_heritage; // the flusher's, or NULL
	struct heritage heritage;       // this child's, until it has started
	bool fork_lacks_frames;
	bool fork_interrupts_probe;  // which will store in the child too
	bool spans_predate;          // the next recording may meet exits of earlier spans
	bool is_attached;            // the current recording is that of an attach
	void (*undo_in_child)(void); // see attached_begin()
};

extern struct life life;

// Whether `life` is another process's. Its lock may then be held for ever.
bool life_is_foreign(void);

// The rest need `control`.

// Starts the recording that is due, if any.
void life_settle(void);
// Makes the `current` one from `settings` and `target`. Return: as recorder_create().
int life_create_recorder(void);
// Also needs the registry's lock.
void life_open_recording(bool forked);
int life_stop(enum ending_kind how);
