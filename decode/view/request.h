// One question of the page. page/served.js describes the questions and their answers.
#pragma once

#include "export/page.h"
#include "index/leaf.h"
#include "view/source.h"

// The greatest whole number that the page's numbers hold exactly.
#define NUMBER_MAX ((1ull << 53) - 1)

struct request {
	GHashTable *arguments; // those that have not been taken
	const struct source *source;
	struct query *query; // of everything; it stops if the client hangs up
	struct out *out;
	GError *error; // the first
};

#define request_refuse(request, ...) \
	g_set_error((request)->error ? NULL : &(request)->error, RECTRACE_ERROR, 0, __VA_ARGS__)

// Each takes an argument. If that is malformed, or absent with no @fallback, it sets the error.
#define REQUIRED UINT64_MAX
uint64_t request_number(struct request *request, const char *key, uint64_t fallback);
const struct thread *request_thread(struct request *request, const char *key);
const char *request_text(struct request *request, const char *key); // or NULL

// Call it once all arguments are taken. Return: whether all were sound, and none is left.
bool request_is_sound(struct request *request);

// "PROCESS.THREAD": the place of its trace in the run, and its number.
struct human thread_key(const struct thread *thread);
const struct thread *request_find_thread(struct request *request, const char *key);

// What a search for @text matches, whatever the case: names, and values as "KEY=VALUE". It belongs
// to the query.
struct pattern request_pattern(struct request *request, const char *text);

// Each writes one JSON value, unless it sets the error.
void answer_page(struct request *request); // but this one, HTML
void answer_run(struct request *request);
void answer_summary(struct request *request);
void answer_window(struct request *request);
void answer_marks(struct request *request);
void answer_call(struct request *request);
void answer_values(struct request *request);
void answer_explain(struct request *request);
void answer_find(struct request *request);
void answer_link(struct request *request);
