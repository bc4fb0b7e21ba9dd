// refuse ERRNO CALL... -- PROGRAM...: runs a program for which those system calls fail.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support.h"

#define CALL(name)                \
	{                         \
#name, SYS_##name \
	}

static const struct {
	const char *name;
	unsigned number;
} calls[] = { CALL(close_range), CALL(unshare), CALL(madvise), CALL(membarrier), CALL(getrandom),
	      CALL(rseq),        CALL(prctl),   CALL(flock),   CALL(statfs) };

static unsigned number_of(const char *name)
{
	for (size_t i = 0; i < COUNT(calls); i++)
		if (!strcmp(calls[i].name, name))
			return calls[i].number;
	exit(98);
}

static void refuse(unsigned number, unsigned error)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { COUNT(filter), filter };

	CHECK(!syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program));
}

int main(int argc, char **argv)
{
	int at = 2;

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	for (; at < argc && strcmp(argv[at], "--") != 0; at++)
		refuse(number_of(argv[at]), (unsigned)atoi(argv[1]));
	CHECK(at + 1 < argc && !execvp(argv[at + 1], argv + at + 1));
}
