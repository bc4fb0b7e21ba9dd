// Posts requests to one URL through libcurl, and retries them as OTLP/HTTP specifies.
#pragma once

#include <glib.h>

#include "common/base/bytes.h"

struct http_options {
	const char *url;
	const char *source;       // the flag or variable that gave the URL, for messages
	const char *default_path; // for a URL that has none; or NULL
	const char *added_path;   // follows any path; or NULL
	const char *content_type;
	const char *const *prefixes; // of the variables for headers, compression, time-out and TLS
	// While this returns true, retries go on without limit. It may be NULL.
	bool (*persists)(const void *context);
	const void *context;
};

enum http_outcome {
	HTTP_ACCEPTED,
	HTTP_REFUSED,  // for what this request holds; the next may do better
	HTTP_FAILED,   // for another reason, so the same request may do better later
	HTTP_UNCLEAR,  // the reply cannot be read, so either may be so
	HTTP_HOPELESS, // retries ran out, or any request would meet the same
};

// Lasts until the next request.
struct http_reply {
	enum http_outcome outcome;
	const char *problem; // "HTTP 400", or what libcurl says
	struct text body;
	bool is_protobuf;
};

// Ends the program if the URL or a setting is unusable.
struct http *http_create(const struct http_options *options);
void http_destroy(struct http *http);

// Without the password or the query, which may be secrets.
const char *http_shown_url(const struct http *http);

struct http_reply http_post(struct http *http, struct text body);
