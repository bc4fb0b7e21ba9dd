// Does what its arguments say, in order. Handles are kept by name, the newest on top.
//
//	+NAME -NAME @NAME	enter, exit, set an attribute; --NAME exits but keeps the handle
//	log free library	a message, a free, a call of library.c
//	begin:T suspend:T resume:T end:T make:L link:L unlink:L
//	remote:HEADER give:NAME	enter the span "remote"; print a span's traceparent
//	OPTION=VALUE start backend stop quit
//	f( g( thread( fork( COUNT(	what follows, up to ), in a function, elsewhere, or repeated
#include <librec.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "printer.h"

struct handles {
	const char *name;
	rec_span_t spans[16];
	size_t open;
	rec_task_t task;
	rec_link_t link;
};

void library_call(void) __attribute__((weak));
UNTRACED static void play(char **word);

UNTRACED static struct handles *find(const char *name)
{
	static struct handles all[32];
	struct handles *at = all;

	while (at->name && strcmp(at->name, name) != 0)
		at++;
	at->name = name;
	return at;
}

UNTRACED static rec_span_t newest(const char *name)
{
	struct handles *handles = find(name);

	return handles->open ? handles->spans[handles->open - 1] : handles->task.span;
}

UNTRACED static void keep(const char *name, rec_span_t span)
{
	find(name)->spans[find(name)->open++] = span;
}

#define IS(text) (!strcmp(word, text))
#define HAS(text) (!strncmp(word, text, strlen(text)) && (rest = word + strlen(text)))

UNTRACED static rec_span_t enter(const char *word)
{
	if (IS("a"))
		return span_enter("a");
	if (IS("b"))
		return span_enter("b");
	if (IS("request"))
		return span_enter("request");
	return IS("debug") ? span_enter_at(REC_DEBUG, "debug") : span_enter_named(word);
}

UNTRACED static void check(int result)
{
	if (result)
		printf("error %d\n", -result);
}

UNTRACED static void give(const char *name)
{
	char header[REC_TRACEPARENT_SIZE] = "stale";

	printf("%s\n", span_traceparent(newest(name), header) || header[0] ? header : "none");
}

UNTRACED static void set(const char *word)
{
	char option[32], value[64] = "";

	if (sscanf(word, "%31[a-z]=%63s", option, value) < 1 || !strchr(word, '='))
		abort();
	check(rec_set(option, value));
}

UNTRACED static void step(const char *word)
{
	struct rec_options options = { .size = sizeof(options), .backend = &printer };
	const char *rest;

	if (HAS("+")) {
		keep(rest, enter(rest));
	} else if (HAS("--")) {
		span_exit(newest(rest));
	} else if (HAS("-")) {
		span_exit(newest(rest));
		find(rest)->open--;
	} else if (HAS("@")) {
		span_attr(newest(rest), "key", rest);
	} else if (IS("log")) {
		rec_log(REC_INFO, "{} and {}", -1, "two");
	} else if (IS("free")) {
		rec_free((void *)64);
	} else if (IS("library")) {
		library_call();
	} else if (HAS("begin:")) {
		find(rest)->task = IS("begin:t") ? rec_task_begin("t") : rec_task_begin_named(rest);
	} else if (HAS("suspend:")) {
		rec_task_suspend(find(rest)->task);
	} else if (HAS("resume:")) {
		rec_task_resume(find(rest)->task);
	} else if (HAS("end:")) {
		rec_task_end(find(rest)->task);
	} else if (HAS("make:")) {
		find(rest)->link = rec_link_create();
	} else if (HAS("link:")) {
		rec_link(find(rest)->link);
	} else if (HAS("unlink:")) {
		rec_unlink(find(rest)->link);
	} else if (HAS("remote:")) {
		keep("remote", span_enter_remote("remote", *rest ? rest : NULL));
	} else if (HAS("give:")) {
		give(rest);
	} else if (IS("start") || IS("backend")) {
		check(rec_start(IS("start") ? NULL : &options));
	} else if (IS("stop")) {
		check(rec_stop());
	} else if (IS("quit")) {
		pthread_exit(NULL);
	} else {
		set(word);
	}
}

// NOLINTBEGIN(misc-no-recursion): blocks nest
__attribute__((noinline)) static void f(char **word)
{
	play(word);
	__asm__ __volatile__("# f");
}

__attribute__((noinline)) static void g(char **word)
{
	play(word);
	__asm__ __volatile__("# g");
}

UNTRACED static void *play_in_thread(void *word)
{
	play(word);
	return NULL;
}

UNTRACED static void block(const char *word, char **inside)
{
	pthread_t thread;
	int status;

	if (IS("f(")) {
		f(inside);
	} else if (IS("g(")) {
		g(inside);
	} else if (IS("thread(")) {
		check(pthread_create(&thread, NULL, play_in_thread, inside) ||
		      pthread_join(thread, NULL));
	} else if (IS("fork(")) {
		fflush(stdout);
		if (!fork()) {
			play(inside);
			exit(0);
		}
		check(wait(&status) < 0 || status);
	} else {
		for (long count = strtol(word, NULL, 10); count; count--)
			play(inside);
	}
}

UNTRACED static int nesting(const char *word)
{
	return (word[strlen(word) - 1] == '(') - IS(")");
}

UNTRACED static void play(char **word)
{
	for (int depth = 0; *word && depth + nesting(*word) >= 0; depth += nesting(*word++)) {
		if (!depth && nesting(*word))
			block(*word, word + 1);
		else if (!depth)
			step(*word);
	}
}
// NOLINTEND(misc-no-recursion)

UNTRACED int main(int argc, char **argv)
{
	play(argv + (argc > 0));
	return 0;
}
