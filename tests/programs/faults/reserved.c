// Without restartable sequences, a handler records just before each probe commits, until a full
// ring drops what it records. Prints the number of events, and dies there or goes on.
#include "stall.h"
#include "support.h"

#define TRAP_FLAG 0x100

static volatile int events, dies, has_dropped;

static __attribute__((noinline)) void set_flags(uint64_t flags)
{
	__asm__ volatile("push %0; popf" : : "r"(flags) : "cc", "memory");
}

static void on_step(int number, siginfo_t *info, void *context)
{
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	const uint8_t *code = (const uint8_t *)registers[REG_RIP];

	(void)number, (void)info;
	// cmpxchg, with no lock.
	if ((code[0] & 0xf0) != 0x40 || code[1] != 0x0f || code[2] != 0xb1)
		return;
	registers[REG_EFL] &= ~TRAP_FLAG;

	uint64_t before = *rec_thread_.write_pos;

	SPANS("handler", 1);
	events += 2;
	has_dropped = *rec_thread_.write_pos == before;
	if (has_dropped && dies) {
		dprintf(1, "%d\n", events);
		raise(SIGKILL);
	}
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_sigaction = on_step, .sa_flags = SA_SIGINFO };

	dies = argc > 1 && !strcmp(argv[1], "dies");
	CHECK(!sigaction(SIGTRAP, &action, NULL));
	holding = true;
	// No span ends, so none can be shed.
	while (!has_dropped) {
		for (int i = 0; i < 100; i++, events++)
			(void)span_enter("deep");
		CHECK(events < 100000);
		set_flags(TRAP_FLAG);
		(void)span_enter("deep");
		set_flags(0);
		events++;
	}
	holding = false;
	CHECK(!rec_flush());
	SPANS("after", 1);
	printf("%d\n", events + 2);
}
