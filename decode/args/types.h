// Questions about DWARF's types. The file may hold anything.
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>

#include "common/plan/capture.h"

// A search looks at so many types, so that a loop among them ends.
#define TYPE_VISITS_MAX 1000

#define EACH_CHILD(child, parent)                                                        \
	for (Dwarf_Die child, *child##_at = dwarf_child(parent, &child) ? NULL : &child; \
	     child##_at; child##_at = dwarf_siblingof(&child, &child) ? NULL : &child)

// The attribute @name of @die or of what that stands for, or @otherwise.
uint64_t die_number(Dwarf_Die *die, unsigned name, uint64_t otherwise);
bool die_flag(Dwarf_Die *die, unsigned name);
// Its type, without typedefs and qualifiers. Return: false for void.
bool die_type(Dwarf_Die *die, Dwarf_Die *type);

// In bytes; 0 if that is not known.
uint64_t type_size(Dwarf_Die *type);
bool type_is_pointer(Dwarf_Die *type);
bool type_is_structure(Dwarf_Die *type);
bool type_is_char(Dwarf_Die *type);
// Sets the `form` and `bits` of @load. Return: false if @type is no number, pointer or enumeration.
bool type_describe(Dwarf_Die *type, struct load *load);

struct member {
	Dwarf_Die type;
	uint64_t bit_offset;
	uint64_t bits; // of a bit-field; else 0
};

// Reads a DW_TAG_member or DW_TAG_inheritance. Return: false if it has no fixed place.
bool member_read(Dwarf_Die *die, struct member *member);
// Looks in base classes and nameless members too. @names, or NULL, gets those that it passes.
bool member_find(Dwarf_Die *structure, const char *name, struct member *member, GPtrArray *names);
