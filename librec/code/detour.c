#include "code/detour.h"

#include "code/arch.h"

_Static_assert(offsetof(struct caller, function) == CALLER_FUNCTION &&
		       offsetof(struct caller, address) == CALLER_ADDRESS &&
		       offsetof(struct caller, site) == CALLER_SITE,
	       "see detour.h");

_Atomic uint64_t return_detours[2];
_Atomic uint64_t jump_epoch = BIT(JUMP_EPOCH);
_Atomic uint64_t jump_cache[1 << JUMP_CACHE_BITS];
const struct caller *_Atomic caller_cache[1 << CALLER_CACHE_BITS];

int32_t place_of_register(unsigned number)
{
	static const int8_t places[NO_REGISTER + 1] = {
		-8,        SAVED_RCX,
		-16,       [6] = SAVED_RSI,
		SAVED_RDI, SAVED_R8,
		SAVED_R9,  -24,
		-32,       [NO_REGISTER] = SAVED_ZERO,
	};

	return places[number];
}

void jump_cache_clear(void)
{
	uint64_t next = jump_epoch + BIT(JUMP_EPOCH);

	for (size_t i = 0; !next && i < ARRAY_SIZE(jump_cache); i++)
		jump_cache[i] = 0;
	jump_epoch = next ? next : BIT(JUMP_EPOCH);
}

void caller_cache_clear(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(caller_cache); i++)
		if (caller_cache[i])
			caller_cache[i] = NULL;
}
