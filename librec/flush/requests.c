#include "flush/requests.h"

#include <stdio.h>

#include "common/base/file.h"
#include "control/apply.h"
#include "control/mute.h"
#include "policy/policy.h"
#include "recording/rcu.h"
#include "recording/registry.h"

// Return: false if it must be tried again later.
static bool take_up(struct requests *requests, struct flight *flight, struct mailbox *mailbox)
{
	struct request request = mailbox->request;
	char *problem = mailbox->answer.problem;

	problem[0] = '\0';
	if (request.kind == REQUEST_SNAPSHOT && flight->rounds->output.circle) {
		flight->wanted = true;
		requests->snapshot = flight->begun + 1;
	}
	if (request.kind != REQUEST_SET)
		return true;
	if (!registry_trylock())
		return false;
	request.option[sizeof(request.option) - 1] = '\0';
	request.value[sizeof(request.value) - 1] = '\0';
	if (control_is_running())
		control_change(request.option, request.value, problem);
	else
		snprintf(problem, PROBLEM_MAX, "the recording is starting or stopping");
	registry_unlock();
	return true;
}

static void describe_rest(struct answer_rest *rest, const struct triggers *triggers)
{
	rest->is_given = true;
	rest->mute_ns = mute_limit_ns();
	rest->muted = mute_count();
	rest->adaptive = control_is_adaptive();
	rest->triggers.count = triggers->in_force.list.count;
	for (size_t i = 0; i < rest->triggers.count; i++) {
		rest->triggers.items[i] = triggers->in_force.list.items[i];
		rest->fired[i] = triggers->states[i].fired;
	}
}

static void describe(struct answer *answer, const struct flight *flight)
{
	const struct rounds *rounds = flight->rounds;
	AUTO_BUFFER struct buffer filter = { 0 };

	rcu_enter();
	answer->choices = *policy_choices();
	policy_put_filter(&filter);
	rcu_exit();
	text_copy(answer->filter, sizeof(answer->filter), buffer_text(&filter));
	answer->threads = rounds->recording->threads;
	answer->events = rounds->output.events;
	answer->lost = rounds->output.lost + rounds->mapping->header->lost;
	answer->triggered = rounds->triggers.fired;
	answer->snapshots = flight->saved;
	memcpy(answer->snapshot, flight->path, sizeof(answer->snapshot));
	describe_rest(&rounds->mapping->header->answer_rest, &rounds->triggers);
}

bool requests_are_new(const struct requests *requests, const struct flight *flight)
{
	// ORDER(mailbox_look:A), as below.
	return atomic_load(&flight->rounds->mapping->header->mailbox.asked) != requests->ticket;
}

void requests_serve(struct requests *requests, struct flight *flight)
{
	struct mailbox *mailbox = &flight->rounds->mapping->header->mailbox;
	// ORDER(mailbox_look:A), pairs with mailbox_ask:A.
	uint32_t ticket = atomic_load(&mailbox->asked);

	if (ticket == atomic_load(&mailbox->answered) || flight->ended < requests->snapshot)
		return;
	if (requests->snapshot && flight->error)
		snprintf(mailbox->answer.problem, PROBLEM_MAX,
			 "the snapshot could not be written: %s", strerrordesc_np(-flight->error));
	requests->snapshot = 0;
	if (ticket != requests->ticket && !take_up(requests, flight, mailbox))
		return;
	requests->ticket = ticket;
	triggers_update(&flight->rounds->triggers);
	describe(&mailbox->answer, flight);
	// ORDER(mailbox_answer:A), pairs with mailbox_wait:A.
	if (!requests->snapshot)
		atomic_store(&mailbox->answered, ticket);
}
