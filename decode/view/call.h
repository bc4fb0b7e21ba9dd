// The call that a request is about.
#pragma once

#include "model/instances.h"
#include "view/request.h"

// Takes the arguments "thread" and "id", which must be the last. Return: the call's frame and then
// those of its callers, with their ends, or NULL with an error. The array belongs to the query.
const GArray *request_call(struct request *request, const struct thread **thread);

// Replays the call. Return: NULL with an error if the request is given up.
const struct instance *call_instance(struct request *request, const struct thread *thread,
				     const struct frame *frame);
