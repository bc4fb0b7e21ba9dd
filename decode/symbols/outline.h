// A demangled name of C++ or Rust, taken apart so that it can be written with less in it.
//
// A *term* is the name itself, or one argument. It is made of text and of *lists*, which hold the
// terms that are a template's arguments or a function's parameters. The standard library's default
// arguments are left out as the name is read, and basic_string<char> becomes string.
#pragma once

#include <glib.h>

#include "common/base/bytes.h"

enum piece_kind {
	PIECE_TERM,
	PIECE_LIST, // its text is the opening bracket
	PIECE_TEXT,
	PIECE_QUIET, // an inline or anonymous namespace, or an ABI tag
	PIECE_CLOSE, // the last piece of a list: its bracket, and any qualifiers
};

struct piece {
	const char *text;
	uint32_t size;
	uint32_t end;  // the index after all that it holds
	uint64_t hash; // of all that it holds
	enum piece_kind kind;
	bool is_needed;   // to tell the name from another
	bool needs_quiet; // of a term: so are its quiet pieces
};

enum outline_detail {
	OUTLINE_BARE,   // no lists
	OUTLINE_NEEDED, // the pieces that are needed, with "..." for the other arguments
	OUTLINE_ROOMY,  // all of each list that is needed
	OUTLINE_ALL,
};

// The pieces of @name, each before those that it holds, so the first is the whole. They point into
// @name. If its brackets do not match, it is all one text. The caller frees the array.
GArray *outline_create(const char *name, bool is_rust);

static inline struct piece *outline_piece(const GArray *outline, uint32_t index)
{
	return &g_array_index(outline, struct piece, index);
}

// Declares @at as the index of each piece that the one at @index holds directly.
#define EACH_PIECE(at, outline, index)                                           \
	for (uint32_t at = (index) + 1; at < outline_piece(outline, index)->end; \
	     at = outline_piece(outline, at)->end)

// The text of the term or list at @index. The caller frees it.
char *outline_text(const GArray *outline, uint32_t index, enum outline_detail detail);

// Marks in each of @outlines what tells it from the others.
void outlines_contrast(const GPtrArray *outlines);

// What follows the first "::" of @name that is outside brackets, or NULL.
const char *outline_next_component(const char *name);

// The function's own part of @name: "push" in "Queue<int>::push(int)".
struct text outline_own_name(const char *name);
