// The parts of OTLP that spans and metrics share.
#pragma once

#include "export/collect/http.h"
#include "export/proto.h"
#include "replay/values.h"

void otlp_put_attribute(struct proto *proto, unsigned field, const char *key, struct value value);

// @list holds struct field.
void otlp_put_attributes(struct proto *proto, unsigned field, const GArray *list);

// For `read_reply` of a struct protocol.
bool otlp_read_reply(const struct http_reply *reply, uint64_t *rejected, GString *message);
