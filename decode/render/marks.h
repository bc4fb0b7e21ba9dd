// Marks as `dump` and `tree --calls` show them.
#pragma once

#include "render/labels.h"
#include "replay/marks.h"

// Prints "KIND [NAME] KEY=VALUE...". @labels must be for ESCAPE_WORD.
void put_mark_fields(struct out *out, struct labels *labels, const struct event *event);

// Writes the same as "event", "name" and a member for each key. @labels must be for JSON.
void json_mark_fields(struct json *json, struct labels *labels, const struct event *event);

// Prints it for people, as in "bytes = 512" or "warn: queue is full".
void put_mark_phrase(struct out *out, const struct event *event);
