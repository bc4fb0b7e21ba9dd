#include "emit/values.h"

#include <errno.h>
#include <sys/uio.h>

#include "backend/backend.h"
#include "common/base/syscall.h"
#include "emit/emit.h"
#include "emit/put.h"
#include "thread/xsave.h"

#define PAGE 4096

#if defined(__x86_64__)
static long read_own_memory(const struct iovec *to, const struct iovec from[2])
{
	// The first thread may have ended, and its id then names no memory.
	long thread = raw_syscall(SYS_gettid, 0, 0, 0, 0), result = SYS_process_vm_readv;
	register const struct iovec *r10 __asm__("r10") = from;
	register long r8 __asm__("r8") = 2, r9 __asm__("r9") = 0;

	__asm__ __volatile__("syscall"
			     : "+a"(result)
			     : "D"(thread), "S"(to), "d"(1L), "r"(r10), "r"(r8), "r"(r9)
			     : "rcx", "r11", "memory");
	return result;
}
#else
#define read_own_memory(to, from) ((void)(to), (void)(from), -ENOSYS)
#endif

// A sanitizer's runtime uses the vector registers.
static bool read_vector(int64_t number, uint64_t *word)
{
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define READ(n)            \
	if (number == (n)) \
	__asm__ __volatile__("movq %%xmm" #n ", %0" : "=r"(*word) : : "memory")
	READ(0);
	READ(1);
	READ(2);
	READ(3);
	READ(4);
	READ(5);
	READ(6);
	READ(7);
#undef READ
	return true;
#else
	*word = (uint64_t)number;
	return false;
#endif
}

// The kernel copies, so no address can fault. Return: the bytes that it got, or a negative errno.
static long read_safely(void *to, uintptr_t address, size_t size)
{
	size_t first = min_u64(size, PAGE - address % PAGE);
	struct iovec from[2] = { { (void *)address, first },
				 { (void *)(address + first), size - first } };

	return read_own_memory(&((struct iovec){ to, size }), from);
}

static struct value remark_of(const char *text)
{
	return value_string(text_of(text));
}

// Any error but a bad address is a sandbox's refusal.
static struct value failure_of(long result)
{
	return remark_of(result >= 0 || result == -EFAULT ? "(unreadable)" : NOT_KNOWN);
}

// The bits of the double that equals the float with these.
static uint64_t widen_float(uint64_t bits)
{
	uint64_t sign = bits >> 31 << 63, exponent = bits >> 23 & 255, fraction = bits & 0x7fffff;

	if (exponent)
		return sign | (exponent == 255 ? 2047 : exponent + 896) << 52 | fraction << 29;
	if (!fraction)
		return sign;

	unsigned highest = 63 - (unsigned)__builtin_clzll(fraction);

	return sign | (uint64_t)(874 + highest) << 52 | fraction << (63 - highest) << 1 >> 12;
}

static struct value pointer_of(uint64_t word, char room[LOAD_STRING_MAX + 1])
{
	char *end = room + LOAD_STRING_MAX, *at = end;

	do
		*--at = "0123456789abcdef"[word & 15];
	while (word >>= 4);
	*--at = 'x';
	*--at = '0';
	return value_string((struct text){ at, (size_t)(end - at) });
}

static struct value string_of(const struct load *load, uint64_t word,
			      char room[LOAD_STRING_MAX + 1])
{
	size_t most = load->array_size ? load->array_size : SIZE_MAX;

	if (!word)
		return remark_of("(null)");
	if (load->array_size)
		word += (uint64_t)load->offsets[load->reads];

	long got = read_safely(room, word, min_u64(most, LOAD_STRING_MAX + 1));

	if (got <= 0)
		return failure_of(got);

	struct text whole = { room, strnlen(room, (size_t)got) };
	struct text kept = text_clip(whole, LOAD_STRING_MAX);
	bool ends = (whole.size < (size_t)got || whole.size == most) && kept.size == whole.size;

	return (struct value){ .type = ends ? VALUE_STRING : VALUE_STRING_CUT, .text = kept };
}

static const char *enumerator_of(const struct captures *captures, const struct load *load,
				 uint64_t word)
{
	const struct enumerator *low = captures->enumerators + load->first_enumerator;

	for (size_t count = load->enumerators; count; count /= 2) {
		const struct enumerator *middle = low + count / 2;

		if (middle->value == word)
			return captures->strings + middle->name;
		if (middle->value < word) {
			low = middle + 1;
			count--;
		}
	}
	return NULL;
}

static struct value format(const struct captures *captures, const struct load *load, uint64_t word,
			   char room[LOAD_STRING_MAX + 1])
{
	unsigned spare = 64u - load->bits;

	word = word >> load->shift << spare;
	word = load->form == LOAD_INT ? (uint64_t)((int64_t)word >> spare) : word >> spare;

	const char *name = enumerator_of(captures, load, word);

	switch (name ? LOAD_REMARK : load->form) {
	case LOAD_REMARK:
		return value_string(text_clip(text_of(name), LOAD_STRING_MAX));
	case LOAD_INT:
		return (struct value){ .type = VALUE_INT, .uint = word };
	case LOAD_FLOAT:
		return (struct value){ .type = VALUE_DOUBLE,
				       .uint = spare ? widen_float(word) : word };
	case LOAD_BOOL:
		return (struct value){ .type = VALUE_BOOL, .uint = !!word };
	case LOAD_POINTER:
		return pointer_of(word, room);
	case LOAD_STRING:
		return string_of(load, word, room);
	default:
		return value_uint(word);
	}
}

static struct value carry_out(const struct call_values *call, const struct load *load,
			      const uint64_t *registers, char room[LOAD_STRING_MAX + 1])
{
	const struct captures *captures = call->loads->captures;
	uint64_t word = (uint64_t)load->number;

	if (load->form == LOAD_REMARK)
		return value_string(text_clip(text_of(captures->strings + word), LOAD_STRING_MAX));
	if (!registers || (load->source == SOURCE_VECTOR && !read_vector(load->number, &word)))
		return remark_of(NOT_KNOWN);
	if (load->source == SOURCE_REGISTER)
		word = registers[load->number];
	else if (load->source == SOURCE_STACK)
		word = call->sp + sizeof(uintptr_t);
	for (size_t i = 0; i < load->reads; i++) {
		bool is_last = i + 1 == load->reads && !load->array_size;
		size_t size = is_last ? (load->shift + load->bits + 7u) / 8 : sizeof(word);
		uintptr_t address = word + (uint64_t)load->offsets[i];
		long got = (long)size;

		if (!word)
			return remark_of("(null)");
		// The page of the return address is there for sure.
		if (!i && load->source == SOURCE_STACK && address > call->sp &&
		    (address + size - 1) / PAGE == call->sp / PAGE)
			memcpy(&word, (const void *)address, size);
		else
			got = read_safely(&word, address, size);
		if (got != (long)size)
			return failure_of(got);
	}
	return format(captures, load, word, room);
}

// A mark, on its way into the ring.
struct draft {
	uint64_t slot[2], about;
	uint8_t value[VALUE_OVERHEAD + LOAD_STRING_MAX + 16];
	uint64_t record;
};

// A back end gets no values.
static void store_slowly(void *argument)
{
	struct draft *draft = argument;
	struct text values = { (const char *)&draft->about, record_values_size(draft->record) };

	if (self_try_renew(draft->record) &&
	    self_try_write(draft->record, (uint64_t *)draft, values.size))
		return;
	if (emit_prepare() && !backend_is_on())
		put_record(draft->record, values);
}

static void store(const struct call_values *call, const struct load *load, struct value value)
{
	struct draft draft;
	size_t size = (size_t)(value_put(draft.value, value) - (uint8_t *)&draft.about);

	draft.about = record_make(record_word(call->site, RECORD_FUNCTION), (uint32_t)call->sp);
	draft.record = record_make_mark(MARK_ATTR, load->key, size);
	if (unlikely(!self_try_write(draft.record, (uint64_t *)&draft, size)))
		arch_call_saved(store_slowly, &draft);
}

void values_record(const struct call_values *call, const uint64_t *registers)
{
	const struct load *load = call->loads->first, *end = load + call->loads->count;
	bool is_timed = meter_wants_values(&self.meter);
	char room[LOAD_STRING_MAX + 1];

	meter_cancel(&self.meter);
	for (; load < end; load++) {
		uint64_t start = is_timed ? counter_read() : 0;
		struct value value = carry_out(call, load, registers, room);

		if (is_timed)
			meter_add_value(load->key, start);
		store(call, load, value);
	}
}

void values_remark(const struct call_values *call, const char *remark)
{
	for (size_t i = 0; i < call->loads->count; i++)
		store(call, &call->loads->first[i], remark_of(remark));
}

/*
 * A stub stands for a return address, and knows no function. So the flow keeps the calls that await
 * a result, and finds them again by their stack pointers. One that was unwound stays until it is
 * overwritten, and may be taken for a later call's. Its marks then name a frame that is not open,
 * and the encoder drops them.
 *
 * Only this thread uses the table, so signal fences are all the order that it needs. A handler may
 * take a slot that is being filled or read; that call then has no result.
 */
void values_await(const struct call_values *call)
{
	struct awaited *table = self.flow->awaited, *slot = table;

	if (!self_has_flow())
		return;
	// The call's own slot, else the one deepest in the stack: a free one, or one that is gone.
	for (struct awaited *each = table; each < table + AWAITED_MAX; each++) {
		if (each->sp == call->sp && each->site == call->site) {
			slot = each;
			break;
		}
		slot = each->sp < slot->sp ? each : slot;
	}
	slot->sp = call->sp;
	atomic_signal_fence(memory_order_seq_cst);
	slot->loads = call->loads;
	slot->site = call->site;
}

void values_return(uintptr_t sp, const uint64_t *registers)
{
	struct awaited *table = self.flow->awaited;

	for (struct awaited *each = table; each < table + AWAITED_MAX; each++) {
		if (each->sp != sp)
			continue;

		struct call_values call = { each->loads, each->site, sp };

		atomic_signal_fence(memory_order_seq_cst);
		if (each->sp != sp || !call.loads)
			continue;
		each->sp = 0;
		values_record(&call, registers);
	}
}
