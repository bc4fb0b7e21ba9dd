// What a full ring drops: whole calls. The enters and exits that are left unmatched stay, with
// their times, so that the stack is still known and nothing ends up under a false parent.
#pragma once

#include "common/format/record.h"

#define SHED_FAILED SIZE_MAX

// Copies @records to @out, with gaps in place of whole calls and of marks that can be spared.
// Return: the size of the copy, or SHED_FAILED if @room is too small.
size_t shed_records(struct text records, void *out, size_t room, size_t slot_size);
