// Where batches of spans or of points go: a file or an endpoint. It counts what arrives.
#pragma once

#include "export/collect/http.h"
#include "export/export.h"

// A batch closes at about this many bytes.
#define BATCH_SIZE_MAX (1u << 20)

struct protocol {
	const char *item; // what a batch holds, for messages: "span"
	const char *path; // that collectors serve it at
	const char *content_type;
	// The prefixes of its environment variables, NULL-terminated. With the first prefix,
	// ENDPOINT is a whole URL. With any other it is a base, to which `path` is added.
	const char *const *prefixes;
	// These go around and between batches. A request has one batch, and a file any number.
	const char *opening, *separator, *closing;
	// Optional. Appends what the collector says, and sets how many items it did not take of a
	// request that it accepted. Return: false if the reply is none of this protocol's.
	bool (*read_reply)(const struct http_reply *reply, uint64_t *rejected, GString *message);
};

struct collector_options {
	const char *endpoint, *checkpoint;
	bool follow, metrics;
};

extern struct collector_options collector_options; // as `collector_flags` set them
extern const struct flag collector_flags[];

struct destination {
	const struct protocol *protocol;
	struct out *out; // either this or `http`
	struct http *http;
	uint64_t delivered, undelivered;
	unsigned complaints;
	bool resumes; // a later export sends what is owed, so nothing may be sent past that
	bool given_up;
	bool in_doubt; // some of `undelivered` may have arrived
};

// Chooses between @output and an endpoint. For @persists, which may be NULL, see http_options.
void destination_init(struct destination *destination, const struct protocol *protocol,
		      const char *output, bool (*persists)(const void *context),
		      const void *context);

// These two begin and end the file, if there is one.
void destination_open(struct destination *destination);
void destination_close(struct destination *destination);

// Writes or sends a @batch of @count items. After `given_up` it only counts them.
void destination_put(struct destination *destination, struct text batch, uint64_t count);

// Says what was sent, with @advice if not all was, and releases @destination.
enum status destination_conclude(struct destination *destination, const char *advice);
