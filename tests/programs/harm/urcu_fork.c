// Uses liburcu and forks as its manual says: by direct calls or, with an argument, by
// pthread_atfork().
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <urcu/urcu-bp.h>

int main(int c, char **v)
{
	(void)v;
	pid_t p;
	if (c > 1) {
		pthread_atfork(urcu_bp_before_fork, urcu_bp_after_fork_parent,
			       urcu_bp_after_fork_child);
		p = fork();
		if (!p)
			_exit(0);
	} else {
		urcu_bp_before_fork();
		p = fork();
		if (!p) {
			urcu_bp_after_fork_child();
			_exit(0);
		}
		urcu_bp_after_fork_parent();
	}
	wait(0);
	puts("done");
}
