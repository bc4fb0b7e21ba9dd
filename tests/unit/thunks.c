// Every variant of a thunk, read back by Zydis.
#include <Zydis/Zydis.h>
#include <criterion/criterion.h>
#include <sys/mman.h>
#include <sys/rseq.h>

#include "patch/thunk.h"

#define PAGE 4096
#define CALL_SIZE 5
#define OP_NOTHING 0x90
#define OP_RETURN 0xc3

// Decodes from @from up to @to, or to the first jump or `ret`. Return: where that ends.
static const uint8_t *walk(const uint8_t *from, const uint8_t *to, int *pushed)
{
	ZydisDecodedInstruction op = { 0 };
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	while (from < to && op.mnemonic != ZYDIS_MNEMONIC_JMP &&
	       op.mnemonic != ZYDIS_MNEMONIC_RET) {
		cr_assert(ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, from,
								     (size_t)(to - from), &op)));
		*pushed +=
			(op.mnemonic == ZYDIS_MNEMONIC_PUSH) - (op.mnemonic == ZYDIS_MNEMONIC_POP);
		from += op.length;
	}
	return from;
}

static void check_thunk(const uint8_t *start, const uint8_t *back)
{
	const struct rseq_cs *sequence = (const struct rseq_cs *)(start + THUNK_SIZE) - 1;
	const uint8_t *begin = (const uint8_t *)sequence->start_ip;
	const uint8_t *ask = (const uint8_t *)sequence->abort_ip;
	const uint8_t *commit = begin + sequence->post_commit_offset;
	int pushed = 0, inside = 0;

	cr_assert_eq(walk(start, begin, &pushed), begin);
	cr_assert_eq(walk(begin, commit, &inside), commit);
	cr_assert_eq(inside, 0, "an abort must find the stack as the sequence did");

	int after_commit = pushed, after_abort = pushed;
	const uint8_t *end = walk(commit, ask - 4, &after_commit);

	cr_assert(*back == OP_RETURN
			  ? end[-1] == OP_RETURN
			  : thunk_resume_address(end - THUNK_DATA_AT) == (uintptr_t)back);
	cr_assert_eq((uint32_t)load_u64((const char *)ask - 4), RSEQ_SIG);
	end = walk(ask, (const uint8_t *)sequence - 4, &after_abort);
	cr_assert_eq(thunk_resume_address(end - THUNK_DATA_AT), (uintptr_t)back);
	cr_assert(!after_commit && !after_abort);
}

static void try_variant(enum thunk_form form, enum hook_kind hook, bool follows_abi, uint8_t next)
{
	uint8_t *code =
		mmap(NULL, 3 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct thunk_area area = { .code = code, .data = (void *)(code + PAGE), .capacity = 1 };
	struct listed_call call = { .size = CALL_SIZE, .hook = hook };
	struct module module = { .start = (uintptr_t)code + 2 * PAGE,
				 .follows_abi = follows_abi,
				 .calls = { .data = (void *)&call, .size = sizeof(call) },
				 .thunks = &area };

	*module_call_end(&module, &call) = next;
	cr_assert(thunks_write(&module, form), "no room for form %d at hook %d", form, hook);
	check_thunk(code, module_call_end(&module, &call));
	munmap(code, 3 * PAGE);
}

Test(thunks, every_variant_fits_and_restores_the_stack)
{
	static const void *const entries[HOOK_KINDS];

	if (!__rseq_size)
		cr_skip_test("with no restartable sequences, thunks store nothing");
	thunk_entries = entries;
	for (enum thunk_form form = THUNK_BARE; form <= THUNK_CHECKED; form++)
		for (enum hook_kind hook = 0; hook < HOOK_KINDS; hook++)
			for (int way = 0; way < 4; way++)
				try_variant(form, hook, way & 1, way & 2 ? OP_RETURN : OP_NOTHING);
}
