// What the parts of the HTML page share. page/model.js describes the data that they write.
#pragma once

#include "cli/reading.h"
#include "export/timeline_target.h"

// A text on the page is cut to this many bytes.
#define PAGE_TEXT_MAX 512

#define PAGE_WARNINGS_SIZE (16u << 10)

// These two write all that comes before and after the page's data. Only a page that is @served may
// make requests, and only to where it came from.
void page_open(struct out *out, bool served);
void page_close(struct out *out);
size_t page_close_size(void);

// Writes the members of an object that describe the run.
void page_overview(const struct query *query, struct out *out);

// Writes query_notices() as an array, of at most PAGE_WARNINGS_SIZE bytes.
void page_warnings(const struct query *query, struct out *out);

// The page has room for all of a span's name, and shortens it where it must.
static inline const char *page_name(const struct name *name)
{
	return name->kind == SITE_FUNCTION ? name->shown : name->text;
}

// Appends @text as the page shows it.
void page_shown(GString *to, struct text text);

// Writes a JSON string that reads as it would on a terminal, and is safe inside a script element.
void page_text(struct out *out, struct text text);

// Writes "FILE:LINE" in the same way, or an empty string if there is no file.
void page_source(struct out *out, const char *file, uint32_t line);

// These go on with an array: a comma and a string, and the same for each key and each value.
void page_item(struct out *out, const char *string);
void page_args(struct out *out, struct args args);

void page_marker(struct out *out, const struct thread *thread, const struct marker *marker);

// The bar of the report's histograms that counts @duration.
unsigned page_bin(uint64_t duration);

// Each writes a JSON array, of the costliest items that fit in @budget bytes.
void page_report(struct query *query, struct out *out, uint64_t budget);
bool page_flame(struct query *query, struct out *out, uint64_t budget, GError **error);
