// Records what each step on its input says, and answers with a line once it has.
//
//	+NAME		enter a span			-	exit the innermost one
//	<TRACEPARENT	enter "serve" under that parent	>	answer with the innermost's header
//	sKEY=TEXT	give the innermost a string	v	give it a value of each other type
//	eMESSAGE	mark it as failed		lTEXT	log
//	nCOUNT		record that many "tick" spans	w	have a new thread do linked work
//	f		fork a child that records	k	die of SIGKILL
//	t		begin a task, and suspend it	r	resume that task, and end it
#include <librec.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static rec_span_t spans[64];
static size_t depth;
static rec_task_t task;

static void *work(void *link)
{
	rec_thread_name("worker");
	rec_link(*(rec_link_t *)link);
	span_exit(span_enter("job"));
	rec_unlink(*(rec_link_t *)link);
	span_exit(span_enter("idle"));
	return NULL;
}

static void hand_over(void)
{
	rec_link_t link = rec_link_create();
	pthread_t thread;

	if (pthread_create(&thread, NULL, work, &link) || pthread_join(thread, NULL))
		abort();
}

static void fork_child(void)
{
	if (!fork()) {
		span_exit(span_enter("child"));
		_exit(0);
	}
	wait(NULL);
}

static void add_string(rec_span_t span, char *pair)
{
	const char *key = strsep(&pair, "=");

	span_attr_named(span, key, &(struct rec_value){ REC_STRING, .as.string = pair });
}

static void add_numbers(rec_span_t span)
{
	span_attr(span, "int", 1);
	span_attr(span, "int", -7);
	span_attr(span, "huge", UINT64_MAX);
	span_attr(span, "real", 0.25);
	span_attr(span, "flag", (bool)true);
}

static void obey(char verb, char *rest, char answer[REC_TRACEPARENT_SIZE])
{
	rec_span_t innermost = depth ? spans[depth - 1] : (rec_span_t){ 0 };

	switch (verb) {
	case '+':
		spans[depth++] = span_enter_named(rest);
		break;
	case '<':
		spans[depth++] = span_enter_remote("serve", *rest ? rest : NULL);
		break;
	case '-':
		span_exit(spans[--depth]);
		break;
	case '>':
		span_traceparent(innermost, answer);
		break;
	case 's':
		add_string(innermost, rest);
		break;
	case 'v':
		add_numbers(innermost);
		break;
	case 'e':
		span_error(innermost, rest);
		break;
	case 'l':
		rec_log(REC_WARN, "said {}", rest);
		break;
	case 'n':
		for (long count = strtol(rest, NULL, 10); count > 0; count--)
			span_exit(span_enter("tick"));
		break;
	case 'w':
		hand_over();
		break;
	case 'f':
		fork_child();
		break;
	case 't':
		task = rec_task_begin("task");
		rec_task_suspend(task);
		break;
	case 'r':
		rec_task_resume(task);
		span_exit(span_enter("step"));
		rec_task_end(task);
		break;
	case 'k':
		(void)raise(SIGKILL);
		break;
	default:
		abort();
	}
}

int main(void)
{
	char *step = NULL;
	size_t room = 0;

	// Steps end with a zero byte, so that they can hold any other.
	while (getdelim(&step, &room, '\0', stdin) > 0) {
		char answer[REC_TRACEPARENT_SIZE] = "";

		obey(*step, step + 1, answer);
		dprintf(STDOUT_FILENO, "%s\n", answer);
	}
	free(step);
	return EXIT_SUCCESS;
}
