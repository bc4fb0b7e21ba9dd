// What the parts of the HTML page share. page/model.js describes the data that they write.
#pragma once

#include "cli/reading.h"
#include "export/timeline_target.h"

// A text on the page is cut to this many bytes.
#define PAGE_TEXT_MAX 512

// Writes a JSON string that reads as it would on a terminal, and is safe inside a script element.
void page_text(struct out *out, struct text text);

// Writes "FILE:LINE" in the same way, or an empty string if there is no file.
void page_source(struct out *out, const char *file, uint32_t line);

// Each writes a JSON array, of the costliest items that fit in @budget bytes.
void page_report(struct query *query, struct out *out, uint64_t budget);
void page_flame(struct query *query, struct out *out, uint64_t budget);
