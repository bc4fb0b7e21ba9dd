#include "policy/spans.h"

#include "common/base/sparse.h"

// A verdict is one word, since a change of settings replaces it while probes read it. The rank's
// lowest bit is flipped, so that untouched memory shows the site.
#define ROOT_SHIFT 32
#define VARIES (1ull << 61)
#define SAMPLES (1ull << 62)

// By site. Relaxed: the sites' words publish them.
static struct sparse verdicts;
static atomic_bool any_verdict;

static uint64_t packed(struct verdict verdict)
{
	return (verdict.rank ^ 1) | (uint64_t)verdict.root << ROOT_SHIFT |
	       (verdict.varies ? VARIES : 0) | (verdict.samples ? SAMPLES : 0);
}

static uint64_t word_of(uint32_t site)
{
	_Atomic uint64_t *word = any_verdict ? sparse_find(&verdicts, site, sizeof(*word)) : NULL;

	return word ? atomic_load_explicit(word, memory_order_relaxed) : 0;
}

struct verdict spans_verdict(uint32_t site)
{
	uint64_t word = word_of(site);

	return (struct verdict){ .rank = (uint32_t)word ^ 1,
				 .root = (uint32_t)((word & (VARIES - 1)) >> ROOT_SHIFT),
				 .varies = word & VARIES,
				 .samples = word & SAMPLES };
}

struct verdict spans_judge(uint32_t site, const struct site_entry *entry, struct text module)
{
	struct subject subject = { .name = entry->name,
				   .file = entry->file,
				   .module = module,
				   .scope = entry->scope,
				   .level = entry->level,
				   .site = site,
				   .is_mark = entry->kind == SITE_LABEL };
	struct verdict verdict = policy_judge(&subject);

	if (packed(verdict) == word_of(site))
		return verdict;

	_Atomic uint64_t *word = sparse_get(&verdicts, site, sizeof(*word));

	any_verdict = true;
	if (word)
		atomic_store_explicit(word, packed(verdict), memory_order_relaxed);
	return verdict;
}
