// An HTTP server on the loopback address, with a thread for each connection.
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct exchange {
	const char *method, *path;
	const char *host; // the header, or NULL
	GHashTable
		*arguments; // of the query; NULL if one has no value or a zero byte, or is repeated
	int socket;
	// The reply:
	unsigned status;
	const char *type;
	const char *location; // or NULL
	GString *body;
};

typedef void http_handler(void *data, struct exchange *exchange);

// Listens on *@port, or on any free port if that is 0, and stores it. Ends the program if it
// cannot.
struct http_server *http_start(uint16_t *port, http_handler *handle, void *data);

// Waits for the handlers that are at work, which exchange_is_abandoned() tells to give up.
void http_stop(struct http_server *server);

// Whether the client has hung up. Context: any thread, while the handler runs.
bool exchange_is_abandoned(void *exchange);
