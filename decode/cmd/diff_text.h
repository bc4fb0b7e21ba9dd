// What a comparison has found, for people and as JSON.
#pragma once

#include "compare/align.h"
#include "render/out.h"
#include "symbols/code.h"

void diff_print(struct out *out, const struct comparison *comparison, struct codes *codes);
void diff_write_json(struct out *out, const struct comparison *comparison, struct codes *codes);

enum status comparison_status(const struct comparison *comparison);

// What is known of it. Without a file the rest is 0.
struct location {
	const char *file;
	uint32_t line, column;
};

// Where the function or span of @site is defined, or where the block begins.
struct location site_location(struct codes *codes, const struct site *site);

// The branch that the two runs took differently, if they went on to different blocks.
struct location branch_location(struct codes *codes, const struct difference *difference);
