#include "common/plan/capture.h"

// rax, rcx, rdx, rsi, rdi and r8 to r11, which a hook saves.
#define SAVED_REGISTERS 0x0fc7u
#define VECTOR_REGISTERS 8

static bool is_sound(const struct load *load, const struct captures_head *head)
{
	uint64_t number = (uint64_t)load->number;

	if (load->source == SOURCE_REGISTER && (number >= 16 || !(SAVED_REGISTERS >> number & 1)))
		return false;
	if (load->source == SOURCE_VECTOR && number >= VECTOR_REGISTERS)
		return false;
	if (load->form == LOAD_REMARK)
		return load->key < head->strings_size && number < head->strings_size;
	return load->source < SOURCES && load->form < LOAD_FORMS && load->bits &&
	       load->shift + load->bits <= 64 && load->reads <= LOAD_READS_MAX &&
	       load->key < head->strings_size &&
	       (uint64_t)load->first_enumerator + load->enumerators <= head->enumerators;
}

bool captures_open(struct captures *captures, void *bytes, size_t size)
{
	const struct captures_head *head = bytes;
	bool good = true;

	if (size <= sizeof(*head) || ((const char *)bytes)[size - 1] ||
	    size != sizeof(*head) + head->captures * sizeof(struct capture) +
			    head->loads * sizeof(struct load) +
			    head->enumerators * sizeof(struct enumerator) + head->strings_size)
		return false;
	captures->head = *head;
	captures->captures = (void *)((struct captures_head *)bytes + 1);
	captures->loads = (void *)(captures->captures + head->captures);
	captures->enumerators = (void *)(captures->loads + head->loads);
	captures->strings = (const char *)(captures->enumerators + head->enumerators);
	for (size_t i = 0; i < head->captures; i++) {
		const struct capture *capture = &captures->captures[i];

		good &= (uint64_t)capture->first_load + capture->arguments + capture->results <=
			head->loads;
	}
	for (size_t i = 0; i < head->loads; i++)
		good &= is_sound(&captures->loads[i], head);
	for (size_t i = 0; i < head->enumerators; i++)
		good &= captures->enumerators[i].name < head->strings_size;
	return good;
}

const struct capture *captures_find(const struct captures *captures, uint64_t address)
{
	size_t low = 0, high = captures->head.captures;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (captures->captures[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	const struct capture *capture = low ? &captures->captures[low - 1] : NULL;

	return capture && address - capture->start < capture->size ? capture : NULL;
}
