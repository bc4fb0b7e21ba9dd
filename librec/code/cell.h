// Each hook site has a *cell*: 32 bits in a table beside its module's code, called the *shadow*. A
// positive cell is the word of the record that the hook stores by itself. With any other, the hook
// calls the library, which may return at once.
#pragma once

// A call takes five bytes or more, so four bytes of code hold at most one return address.
// This is ABI: see sources/hooks/abi.h.
#define CELL_SIZE 4

// A cell of 0 has not been looked at yet. These have the bit of REC_OUT_OF_LINE_:

// The hook has nothing to do, so its call may be patched out.
#define CELL_OFF 0x80000000
// The function is recorded only inside a subtree, so outside all of them the hook returns at once.
#define CELL_INSIDE 0x80000002
// The library decides. The hook returns at once in a subtree that is hidden or left out by
// sampling.
#define CELL_ASK 0x80000003
// The library always decides, as it does for any cell with the bit of RECORD_QUIET.
#define CELL_ROOT 0x80000004
