// runs_another WAY PROGRAM [VARIABLE]: runs the program in that way, without the variable.
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	const char *way = argv[1];
	char *words[] = { argv[2], NULL };
	pid_t child = 0;

	if (argc > 3)
		unsetenv(argv[3]);
	if (!strcmp(way, "nobody") && (setgid(65534) || setuid(65534)))
		return 77;
	if (!strcmp(way, "daemon"))
		return daemon(1, 1) || close(1) || close(2) || open(argv[2], O_RDONLY) < 0;
	if (!strcmp(way, "spawn") && posix_spawn(&child, *words, NULL, NULL, words, environ))
		return 0;
	if (!strcmp(way, "fork"))
		child = fork();
	// NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork)
	if (!strcmp(way, "vfork") && !(child = vfork())) {
		execv(*words, words);
		_exit(1);
	}
	if (child)
		return waitpid(child, NULL, 0) != child;
	if (!strcmp(way, "fexecve"))
		fexecve(open(*words, O_RDONLY), words, environ);
	else if (!strcmp(way, "execveat"))
		execveat(open(".", O_PATH), *words, words, environ, 0);
	else
		execvp(*words, words);
	return 1;
}
