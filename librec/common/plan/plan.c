#include "common/plan/plan.h"

#include "common/base/crc.h"

#define CHECKED_FROM offsetof(struct plan_head, functions)

static uint32_t crc_of_plan(struct text bytes)
{
	return crc_of(text_slice(bytes, CHECKED_FROM, bytes.size - CHECKED_FROM));
}

void plan_put(struct buffer *out, struct plan_head head, const struct text parts[PLAN_PARTS])
{
	size_t start = out->size;

	head.version = PLAN_VERSION;
	for (size_t i = 0; i < PLAN_PARTS; i++)
		head.sizes[i] = (uint32_t)parts[i].size;
	buffer_put(out, &head, sizeof(head));
	for (size_t i = 0; i < PLAN_PARTS; i++)
		buffer_put(out, parts[i].data, parts[i].size);
	if (out->failed)
		return;
	head.crc = crc_of_plan(text_slice(buffer_text(out), start, out->size - start));
	memcpy(out->data + start, &head, sizeof(head));
}

static const void *take_array(struct cursor *cur, uint32_t size, size_t item_size, size_t *count)
{
	cur->failed |= size % item_size != 0;
	*count = size / item_size;
	return cur->failed ? NULL : cursor_take(cur, size).data;
}

static int64_t hop_distance(const struct plan_patch *hop)
{
	return (int64_t)hop->trampoline - hop->address - PLAN_HOP_SIZE;
}

static bool is_consistent(const struct plan *plan)
{
	uint64_t size = plan->code.size, free_from = 0;
	bool good = true;

	for (size_t i = 0; i < plan->patch_count; i++) {
		const struct plan_patch *patch = &plan->patches[i];

		good &= patch->address >= free_from && patch->address <= INT32_MAX;
		if (patch->size == PLAN_HOP_SIZE)
			good &= hop_distance(patch) >= INT8_MIN && hop_distance(patch) <= INT8_MAX;
		else
			good &= patch->trampoline < size && patch->size <= PLAN_PATCH_MAX &&
				patch->size >= (patch->is_call ? PLAN_PATCH_MAX : PLAN_JUMP_SIZE);
		free_from = (uint64_t)patch->address + patch->size;
	}
	for (size_t i = 0; i < plan->site_count; i++)
		good &= (uint64_t)plan->sites[i].offset + PLAN_JUMP_SIZE < size &&
			plan->sites[i].kind < PLAN_SITE_KINDS;
	for (size_t i = 0; i < plan->move_count; i++)
		good &= plan->moves[i].offset < size;
	for (size_t i = 0; i < plan->fixup_count; i++)
		good &= plan->fixups[i] + sizeof(int32_t) <= size;
	return good;
}

bool plan_open(struct plan *plan, struct text bytes)
{
	const uint32_t *sizes = plan->head.sizes;
	struct cursor cur = cursor_of(bytes);

	*plan = (struct plan){ 0 };
	if (bytes.size < sizeof(plan->head) || bytes.size > PLAN_SIZE_MAX)
		return false;
	memcpy(&plan->head, cursor_take(&cur, sizeof(plan->head)).data, sizeof(plan->head));
	if (plan->head.version != PLAN_VERSION || plan->head.crc != crc_of_plan(bytes))
		return false;
	plan->patches =
		take_array(&cur, sizes[PLAN_PATCHES], sizeof(*plan->patches), &plan->patch_count);
	plan->sites = take_array(&cur, sizes[PLAN_SITES], sizeof(*plan->sites), &plan->site_count);
	plan->moves = take_array(&cur, sizes[PLAN_MOVES], sizeof(*plan->moves), &plan->move_count);
	plan->fixups =
		take_array(&cur, sizes[PLAN_FIXUPS], sizeof(*plan->fixups), &plan->fixup_count);
	plan->code = cursor_take(&cur, sizes[PLAN_CODE]);
	plan->skipped = cursor_take(&cur, sizes[PLAN_SKIPPED]);
	plan->refusal = cursor_take(&cur, sizes[PLAN_REFUSAL]);
	plan->captures = cursor_take(&cur, sizes[PLAN_CAPTURES]);
	return !cur.failed && !cur.left && is_consistent(plan);
}

void plan_patch_bytes(const struct plan_patch *patch, uintptr_t bias, uintptr_t code,
		      uint8_t bytes[PLAN_PATCH_MAX])
{
	static const uint8_t call[PLAN_PATCH_MAX] = { 0x67, 0xe8 };       // addr32 call
	static const uint8_t jump[PLAN_PATCH_MAX] = { 0xe9, [5] = 0xcc }; // jmp, and int3
	size_t end = patch->is_call ? PLAN_PATCH_MAX : PLAN_JUMP_SIZE;
	uint32_t distance = (uint32_t)(code + patch->trampoline - (bias + patch->address + end));

	if (patch->size == PLAN_HOP_SIZE) {
		bytes[0] = 0xeb; // a short `jmp`
		bytes[1] = (uint8_t)hop_distance(patch);
		return;
	}
	memcpy(bytes, patch->is_call ? call : jump, PLAN_PATCH_MAX);
	memcpy(bytes + end - sizeof(distance), &distance, sizeof(distance));
}
