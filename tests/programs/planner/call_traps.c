// Calls each function of traps.S with 0 to 3, and prints what it gives.
#include <stdio.h>

#define SHOW(name)                                       \
	do {                                             \
		long name(long number);                  \
		for (long i = 0; i < 4; i++)             \
			printf(#name " %ld\n", name(i)); \
	} while (0)

int main(void)
{
	SHOW(tiny);
	SHOW(after_endbr);
	SHOW(relative_operand);
	SHOW(branch_in_entry);
	SHOW(call_in_entry);
	SHOW(indirect_call_in_entry);
	SHOW(conditional_tail);
	SHOW(indirect_tail);
	SHOW(frameless_switch);
	SHOW(with_cold_part);
	SHOW(crowded_exit);
	SHOW(exit_after_call);
	SHOW(no_room_for_entry);
	SHOW(no_room_for_exit);
	SHOW(loops_to_start);
	SHOW(falls_through);
	SHOW(fallen_into);
	SHOW(jumps_into_middle);
	SHOW(jumped_into);
	SHOW(passes_carry);
	SHOW(reads_carry);
	SHOW(untold_push);
	SHOW(tail_by_retpoline);
	SHOW(computed_jump);
	SHOW(saves_rbx);
	SHOW(data_in_code);
	SHOW(no_unwind_table);
	return 0;
}
