// What --args asks for. A *request* is FUNCTION[:VALUE...], and a value is [NAME=]PATH[/TYPE].
#pragma once

#include "base/errors.h"
#include "common/plan/capture.h"

#define RESULT_NAME "return"

// A type that the user can name.
struct given_type {
	const char *name;
	enum load_form form;
	uint8_t bits;
};

// A member, or with no name an element.
struct path_step {
	char *member;
	int32_t index;
};

struct wanted_value {
	char *text;                    // as typed
	char *key;                     // of its attribute
	char *root;                    // a parameter, RESULT_NAME, or a place such as arg1
	GArray *steps;                 // of struct path_step
	const struct given_type *type; // or NULL
};

struct request {
	char *text; // as typed
	char *glob;
	GPtrArray *values; // of struct wanted_value. With none, all arguments and the result
};

// Return: NULL if @text is bad.
struct request *request_parse(const char *text, GError **error);
void request_destroy(void *request);
