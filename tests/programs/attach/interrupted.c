// A thread waits in a signal handler, which will return into the middle of a function's first five
// bytes. A letter of input lets it. With an argument, a second handler runs on a stack of its own.
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

int load_plus_one(const int *place);
__asm__(".text; .p2align 6; .globl load_plus_one; .type load_plus_one, @function\n"
	"load_plus_one: .cfi_startproc\n"
	"xor %eax, %eax; add (%rdi), %eax; add $1, %eax\n"
	"mov %eax, %edx; mov %edx, %eax; mov %eax, %edx; ret\n"
	".cfi_endproc; .size load_plus_one, . - load_plus_one");

static sem_t released;
static int *page, nests;

static void await_release(int number)
{
	(void)number;
	dprintf(1, "ready\n");
	sem_wait(&released);
}

static void on_fault(int number)
{
	if (nests)
		pthread_kill(pthread_self(), SIGUSR1);
	else
		await_release(number);
	mprotect(page, sizeof(*page), PROT_READ);
}

static void *load(void *unused)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ stack, 0, sizeof(stack) }, NULL);
	dprintf(1, "%d\n", load_plus_one(page));
	return unused;
}

int main(int count, char **arguments)
{
	pthread_t thread;

	(void)arguments;
	nests = count > 1;
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	page = mmap(NULL, sizeof(*page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	sem_init(&released, 0, 0);
	sigaction(SIGSEGV, &(struct sigaction){ .sa_handler = on_fault }, NULL);
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = await_release, .sa_flags = SA_ONSTACK }, NULL);
	pthread_create(&thread, NULL, load, NULL);
	getchar();
	sem_post(&released);
	pthread_join(thread, NULL);
	while (getchar() != EOF)
		continue;
	return 0;
}
