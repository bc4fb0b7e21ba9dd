// How `rectrace ctl` talks to a recording: through a mailbox in the ring file, which only the same
// user can open. The flusher looks at every tick. Askers take turns by LOCK_ASKING.
//
// Orderings:
//	mailbox_ask:A     mailbox_look:A   the request before `asked`
//	mailbox_answer:A  mailbox_wait:A   the answer before `answered`
#pragma once

#include <stdatomic.h>

#include "common/config/settings.h"

#define MAILBOX_TEXT_MAX 8192

enum request_kind {
	REQUEST_STATUS,
	REQUEST_SET,
	REQUEST_SNAPSHOT,
};

struct request {
	uint32_t kind;
	char option[28];
	char value[MAILBOX_TEXT_MAX];
};

struct answer {
	char problem[PROBLEM_MAX]; // empty if it was done
	struct choices choices;
	char filter[MAILBOX_TEXT_MAX];
	uint64_t threads, events, lost;
	// Filled in only by 0.1.0, which has one trigger.
	char trigger_name[CHOICE_NAME_MAX];
	uint64_t longer_ns, before_ns, after_ns, cooldown_ns, max;
	uint64_t triggered, snapshots;
	char snapshot[PATH_MAX]; // the latest
};

// The rest of an answer. It lies apart, since the mailbox's layout is released.
struct answer_rest {
	uint64_t is_given; // 0.1.0 gives none
	uint64_t mute_ns, muted;
	uint64_t adaptive;
	uint64_t fired[TRIGGERS_MAX];
	struct trigger_list triggers;
};

// A request is waiting while the two counts differ.
struct mailbox {
	_Atomic uint32_t asked, answered;
	struct request request;
	struct answer answer;
};
