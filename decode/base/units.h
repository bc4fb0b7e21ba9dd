// Numbers for people. Each comes back by value, so that human_time(t, false).text can be an
// argument: it lasts until the end of the statement.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct human {
	char text[96];
	size_t size;
};

// What does not fit is cut off.
struct human human_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

// "850 ns", "1.25 ms", "12.0 min": three digits. In a logical run, the plain number of ticks.
struct human human_time(uint64_t time, bool logical);

// The same, but with the unit of a logical run too, for use in a sentence.
struct human human_duration(uint64_t time, bool logical);

// "1,234,567"
struct human human_count(uint64_t count);

// "1 call", "1,200 calls". @noun is a short word.
struct human human_amount(uint64_t count, const char *noun);

// "512 B", "1.50 MiB"
struct human human_size(uint64_t bytes);

// "100%", "12.5%", "<0.1%"
struct human human_share(uint64_t part, uint64_t whole);
