// Each call of a hook is a *point*, and has a *cell*: 32 bits in its module's shadow. A positive
// cell is the word of the record to store. Any other means that the library is to be called.
#pragma once

// A call takes five bytes or more, so four bytes of code hold at most one return address.
// This is ABI: see sources/hooks/abi.h.
#define CELL_SIZE 4

// Cells with REC_OUT_OF_LINE_. A cell of 0 has not been looked at yet.
#define CELL_OFF 0x80000000 // nothing to do, so the call may be patched out
#define CELL_TAIL_TARGET \
	0x80000001             // nothing to do, unless a tail call has left an exit to this one
#define CELL_INSIDE 0x80000002 // the same, outside all subtrees
#define CELL_ASK 0x80000003    // the same, in a subtree that is hidden or left out by sampling
#define CELL_ROOT 0x80000004   // always needs the library, as does any with RECORD_QUIET's bit
