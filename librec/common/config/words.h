// The words and numbers that settings are made of.
#pragma once

#include "common/base/bytes.h"

#define CHOICE_NAME_MAX 256

// "64k", "1.5 MiB", "4096": units are powers of 1024, in any case.
bool parse_size(const char *text, uint64_t *bytes);

// "250ns", "1.5 ms", "2s", "3min", "1h", "30d": a unit is required, except for "0".
bool parse_duration(const char *text, uint64_t *ns);

// A whole number from 1.
bool parse_count(const char *text, uint64_t *count);

// Whether @text is @word, in any case and between any blanks.
bool is_word(const char *text, const char *word);

// Copies what lies from @start to @end, without the blanks around it. Return: false if that is
// nothing, or too much.
bool copy_trimmed(char to[CHOICE_NAME_MAX], const char *start, const char *end);
