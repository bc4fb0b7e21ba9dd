// A thread that this process holds by ptrace. The kernel lets it go when rectrace ends, however
// that happens, so fail() is a safe way out at any time. Context: the main thread, with SIGCHLD
// blocked in all.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/user.h>

#define SYSCALL_SIZE 2

enum stop {
	STOP_GONE,
	STOP_ASKED,
	STOP_SIGNAL, // it is about to take one
	STOP_JOB,    // by job control
};

struct tracee {
	pid_t tid;
	int signal; // that it takes when it goes on
	struct user_regs_struct registers;
};

// Asks the thread to stop. Return: false if it has ended.
bool tracee_seize(struct tracee *tracee, pid_t tid);
// Waits for its next stop, and reads its registers. A system call that the stop has made fail will
// start again.
enum stop tracee_await(struct tracee *tracee);
// Whether it stands just after a system call that will start again.
bool tracee_was_asleep(const struct tracee *tracee);
// Gives the thread its `registers`.
bool tracee_put_registers(const struct tracee *tracee);
// Lets it go on by the ptrace @request, such as PTRACE_DETACH.
void tracee_resume(struct tracee *tracee, int request);

// The system call ptrace(), which takes numbers and pointers alike. Return: whether it worked.
bool tracee_ask(const struct tracee *tracee, int request, uintptr_t address, uintptr_t data);
