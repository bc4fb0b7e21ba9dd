// How `rectrace attach` and the library in the process talk. rectrace has a thread of the program
// call rec_attach_(), which starts a *session*: a thread that connects to rectrace's abstract Unix
// socket. Each packet on that begins with its kind.
//
//	rectrace                                    the session
//	ATTACH_SETTINGS ──────────────────────────► opens the files, and makes the trampolines
//	stops all other threads ◄────────────────── ATTACH_READY
//	moves threads, and writes the patches
//	ATTACH_THREAD for each, then ATTACH_OPEN ─► opens the recording
//	lets the threads go ◄────────────────────── any ATTACH_STORE, then ATTACH_OPENED
//	hangs up, at any of these steps ──────────► stops, takes the patches out, and hangs up
//
// The socket is also the session's standard error, so any other packet is a message for the user.
#pragma once

#include <stdint.h>

#define ATTACH_VERSION 1
#define ATTACH_ENTRY "rec_attach_"
#define ATTACH_NAME_MAX 64
#define ATTACH_FRAMES_MAX 4096
#define ATTACH_PACKET_MAX (128u << 10)
#define ATTACH_PATCH_MAX 6

// The first two members keep their places in every version.
struct rec_attach_ {
	uint32_t version;
	int32_t result; // 0 or a negative errno: -EPROTO for another version, -EBUSY for "try
			// again"
	char socket[ATTACH_NAME_MAX];
};

enum attach_kind {
	ATTACH_SETTINGS = 1,
	ATTACH_READY,
	ATTACH_THREAD,
	ATTACH_OPEN,
	ATTACH_STORE,
	ATTACH_OPENED,
	ATTACH_KINDS,
};

// ATTACH_SETTINGS is followed by texts, each after its size as a varint: the planner's socket,
// which is empty if nothing is to be instrumented; the run, as output_path_format() gives it; and
// the name and the value of each setting. Each ends with a zero byte.

// Its two lists lie in the process's memory, until the session has read ATTACH_OPEN.
struct attach_ready {
	uint64_t kind;
	uint64_t tid;         // of the session
	uint64_t flow_offset; // of a word in each thread's TLS, from its thread pointer
	uint64_t patches, patch_count;
	uint64_t moves, move_count;
};

struct attach_patch {
	uint64_t address;
	uint8_t size;
	uint8_t bytes[ATTACH_PATCH_MAX], original[ATTACH_PATCH_MAX];
};

// A thread that stands at `from`, inside a patch, goes on at `to`.
struct attach_move {
	uint64_t from, to;
};

struct attach_frame {
	uint64_t address; // the next instruction, or one byte before a return address
	uint64_t slot;    // where its own return address lies
};

struct attach_thread {
	uint64_t kind;
	uint64_t tid, thread_pointer;
	uint64_t flow; // the word at `flow_offset`
	char name[16];
	struct attach_frame frames[]; // innermost first
};

// A word in a thread's TLS. Only rectrace can be sure that the thread is still there.
struct attach_store {
	uint64_t kind;
	uint64_t address;
	uint32_t value;
};
