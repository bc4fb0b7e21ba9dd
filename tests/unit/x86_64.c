// The library's own decoder of instruction lengths, against Zydis.
#include <Zydis/Zydis.h>
#include <criterion/criterion.h>
#include <gnu/libc-version.h>
#include <string.h>

#include "code/x86_64_length.h"
#include "common/elf/loader.h"

#define ROUNDS 300000

// Return: 0 if @code begins with no instruction.
static size_t true_length(struct text code)
{
	ZydisDecodedInstruction instruction;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code.data, code.size,
						      &instruction)))
		return 0;
	// AMD's XOP and SSE4a, and Knights Corner, are gone. Decoding falls into step after them.
	if (instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_XOP ||
	    instruction.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX ||
	    instruction.meta.isa_ext == ZYDIS_ISA_EXT_SSE4A ||
	    instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNCE ||
	    instruction.meta.isa_ext == ZYDIS_ISA_EXT_KNC)
		return 0;
	return instruction.length;
}

// Return: the instruction's length, or 0.
static size_t compare(struct text code)
{
	size_t length = true_length(code);

	if (length && x86_length(code) != length)
		cr_assert_fail("%016lx has %zu bytes, not %zu",
			       __builtin_bswap64(load_u64(code.data)), length, x86_length(code));
	return length;
}

Test(x86_64, lengths_agree_on_all_of_libc)
{
	struct image libc;
	size_t count = 0;

	cr_assert(loader_find((uintptr_t)gnu_get_libc_version(), &libc));
	for (size_t i = 0; i < libc.segment_count; i++) {
		const Elf64_Phdr *segment = &libc.segments[i];
		struct cursor code = cursor_of(
			(struct text){ (char *)libc.bias + segment->p_vaddr, segment->p_filesz });

		for (; segment->p_flags & PF_X && code.left > 16; count++)
			cursor_take(&code,
				    max_u64(compare((struct text){ (char *)code.at, 16 }), 1));
	}
	cr_assert_gt(count, 100000);
}

Test(x86_64, lengths_agree_on_random_bytes)
{
	static const char *const starts[] = { "",         "\x66", "\x48",     "\x66\x48",
					      "\x67",     "\x0f", "\xf3\x0f", "\x0f\x38",
					      "\x0f\x3a", "\xc4", "\xc5",     "\x62" };
	size_t count = 0;

	for (uint64_t seed = 0; seed < ROUNDS; seed++) {
		uint64_t bytes[] = { mix_u64(2 * seed), mix_u64(2 * seed + 1) };
		const char *start = starts[seed % ARRAY_SIZE(starts)];

		memcpy(bytes, start, strlen(start));
		count += !!compare((struct text){ (char *)bytes, sizeof(bytes) });
	}
	cr_assert_gt(count, ROUNDS / 4);
}
