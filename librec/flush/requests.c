#include "flush/requests.h"

#include <stdio.h>

#include "control/apply.h"
#include "policy/policy.h"
#include "recording/registry.h"

static void take_up(struct requests *requests, struct flight *flight, struct mailbox *mailbox)
{
	struct request request = mailbox->request;
	char *problem = mailbox->answer.problem;

	request.option[sizeof(request.option) - 1] = request.value[sizeof(request.value) - 1] =
		'\0';
	problem[0] = '\0';
	if (request.kind == REQUEST_SET && control_is_running()) {
		control_change(request.option, request.value, problem);
	} else if (request.kind == REQUEST_SET) {
		snprintf(problem, PROBLEM_MAX, "the recording is starting or stopping");
	} else if (request.kind == REQUEST_SNAPSHOT && flight->rounds->output.circle) {
		flight->wanted = true;
		requests->snapshot = flight->begun + 1;
	}
}

static void describe(struct answer *answer, const struct flight *flight)
{
	const struct rounds *rounds = flight->rounds;

	answer->choices = *policy_choices();
	text_copy(answer->filter, sizeof(answer->filter), policy_filter());
	answer->threads = rounds->recording->threads;
	answer->events = rounds->output.events;
	answer->lost = rounds->output.lost + rounds->mapping->header->lost;
	answer->trigger = rounds->trigger.settings;
	answer->triggered = rounds->trigger.fired;
	answer->snapshots = flight->saved;
	memcpy(answer->snapshot, flight->path, sizeof(answer->snapshot));
}

void requests_serve(struct requests *requests, struct flight *flight)
{
	struct mailbox *mailbox = &flight->rounds->mapping->header->mailbox;
	// ORDER(mailbox_look:A), pairs with mailbox_ask:A.
	uint32_t ticket = atomic_load(&mailbox->asked);

	if (ticket == atomic_load(&mailbox->answered) || flight->ended < requests->snapshot ||
	    !registry_trylock())
		return;
	if (requests->snapshot && flight->error)
		snprintf(mailbox->answer.problem, PROBLEM_MAX,
			 "the snapshot could not be written: %s", strerrordesc_np(-flight->error));
	requests->snapshot = 0;
	if (ticket != requests->ticket)
		take_up(requests, flight, mailbox);
	requests->ticket = ticket;
	describe(&mailbox->answer, flight);
	registry_unlock();
	// ORDER(mailbox_answer:A), pairs with mailbox_wait:A.
	if (!requests->snapshot)
		atomic_store(&mailbox->answered, ticket);
}
