// Decides which requests are answered, and by what.
#pragma once

#include "view/http.h"
#include "view/source.h"

#define TOKEN_SIZE 32

struct server {
	struct sources *sources;
	char home[TOKEN_SIZE + 3]; // "/TOKEN/"
	// Leads to `home` once. It is for a browser's command line, which other users can read.
	char ticket[TOKEN_SIZE + 3];
	_Atomic bool ticket_is_spent;
	GAsyncQueue *turns; // has an item for each further long answer that may be worked on
};

void server_init(struct server *server, struct sources *sources);
void server_deinit(struct server *server);

// An http_handler.
void server_handle(void *server, struct exchange *exchange);
