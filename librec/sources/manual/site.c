#include "sources/manual/site.h"

#include "common/elf/loader.h"
#include "control/apply.h"
#include "lifecycle/lifecycle.h"
#include "policy/sample.h"
#include "policy/spans.h"
#include "recording/registry.h"
#include "thread/guard.h"

static struct text next_text(struct text before)
{
	return text_of(before.data + before.size + 1);
}

static struct site_entry entry_of(struct literal literal)
{
	struct site_entry entry = { .function = text_of(literal.function) };
	struct text line = text_of(literal.where);

	for (size_t i = 0; i < line.size; i++)
		entry.line = entry.line * 10 + (uint64_t)(line.data[i] - '0');
	entry.file = next_text(line);
	entry.scope = next_text(entry.file);
	entry.version = next_text(entry.scope);
	entry.name = next_text(entry.version);
	return entry;
}

struct text literal_name(struct literal literal)
{
	return entry_of(literal).name;
}

static uint32_t word_of(uint32_t id, struct verdict verdict)
{
	if (!verdict.varies)
		return verdict_shows(verdict) ? record_word(id, 0) : REC_OFF_;
	uint32_t flags = REC_OUT_OF_LINE_;

	if (atomic_load_explicit(&sample_rate, memory_order_relaxed) > 1)
		flags |= REC_SAMPLING_;
	// One that shows only inside a subtree must ask the library before it counts. So must all,
	// where functions are traced: one of those may end before the span that it has begun.
	if (verdict.samples && verdict_shows(verdict) && !functions_have_run)
		flags |= REC_SAMPLED_;
	return record_word(id, 0) | flags;
}

// Under the registry's lock. Return: the path of the module at @inside, if any rule asks for it.
static struct text module_for_rules(const void *inside)
{
	static char path[PATH_MAX];
	struct image image;

	if (!policy_uses(RULE_MODULE) || !loader_find((uintptr_t)inside, &image))
		return (struct text){ 0 };
	image_path(&image, path);
	return text_of(path);
}

// Under the registry's lock, which keeps the gate as it is. Return: @id, or 0 if it is off.
static uint32_t set_word(uint64_t *site, uint32_t id, const struct site_entry *entry, bool always)
{
	uint32_t word = always ? record_word(id, 0)
			       : word_of(id, spans_judge(id, entry, module_for_rules(site)));

	// ORDER(site_define:A), pairs with site_read:A. Whoever has the word has the log entry too.
	if (gate_load())
		__atomic_store_n(site, gate_load() | word, __ATOMIC_RELEASE);
	return word == REC_OFF_ ? 0 : id;
}

// A span that is open when the recording pauses still takes values.
static bool may_define(struct guard *guard, bool always)
{
	if ((!lifecycle_settle() && !(always && control_is_running())) || !guard_enter(guard))
		return false;
	meter_cancel(&self.meter);
	registry_lock();
	return true;
}

uint32_t site_define(struct literal literal, enum site_kind kind, int level, bool always)
{
	struct site_entry entry = entry_of(literal);
	struct guard guard;

	if (!may_define(&guard, always))
		return 0;
	entry.kind = kind;
	entry.level = (uint64_t)level;

	uint32_t id = set_word(literal.word, registry_add_site(&entry), &entry, always);

	registry_unlock();
	guard_exit(&guard);
	return id;
}

uint32_t site_of_name(const char *name, enum site_kind kind, int level, bool always)
{
	uint64_t gate = gate_load();

	if (!gate && !always)
		return 0;
	// A key is told from a counter of the same name by having no level.
	struct site_entry entry = { .kind = kind,
				    .name = text_of(name ? name : "(null)"),
				    .level = always ? 0 : (uint64_t)level };
	struct named_site *site = registry_find_named(&entry);
	// ORDER(site_read:A), pairs with site_define:A.
	uint64_t word = site ? __atomic_load_n(&site->word, __ATOMIC_ACQUIRE) ^ gate : UINT64_MAX;
	struct guard guard;

	if (gate && !(word >> 32))
		return record_site(word & ~REC_OUT_OF_LINE_);
	if (!may_define(&guard, always))
		return 0;
	site = registry_add_named(&entry);

	uint32_t id = set_word(&site->word, site->id, &entry, always);

	registry_unlock();
	guard_exit(&guard);
	return id;
}
