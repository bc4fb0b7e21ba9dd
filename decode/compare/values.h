// The texts of the values that differences show, of which their tokens have only a hash.
#pragma once

#include "compare/align.h"

// Reads the threads that differ again, for the values that their differences show.
void values_find_texts(struct comparison *comparison);
// Afterwards, the text of the value of such a @token, as the program had it.
const GString *value_text(const struct comparison *comparison, const struct token *token);
