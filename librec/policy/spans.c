#include "policy/spans.h"

#include "hooks/loader.h"

static const struct verdict shown = { .rank = 1 };

// By site; NULL until a filter has had something to say. The sites' words publish its elements.
static struct verdict *_Atomic verdicts;

// Ranks are stored with the lowest bit flipped, so that untouched memory reads as `shown`.
static struct verdict flipped(struct verdict verdict)
{
	verdict.rank ^= shown.rank;
	return verdict;
}

struct verdict spans_verdict(uint32_t site)
{
	const struct verdict *all = verdicts;

	return all ? flipped(all[site]) : shown;
}

struct verdict spans_judge(uint32_t site, const struct site_entry *entry, const void *inside)
{
	static char path[PATH_MAX];
	struct subject subject = { .name = entry->name,
				   .file = entry->file,
				   .scope = entry->scope,
				   .level = entry->level,
				   .is_mark = entry->kind == SITE_LABEL };
	struct image image;

	if (policy_uses(RULE_MODULE) && loader_find((uintptr_t)inside, &image)) {
		image_path(&image, path);
		subject.module = text_of(path);
	}

	struct verdict verdict = policy_judge(&subject), old = spans_verdict(site);

	if (verdict.rank == old.rank && verdict.root == old.root && verdict.varies == old.varies &&
	    verdict.samples == old.samples && verdict.triggers == old.triggers)
		return verdict;
	if (!verdicts)
		verdicts = pages_alloc(SITE_MAX * sizeof(*verdicts));
	if (verdicts)
		verdicts[site] = flipped(verdict);
	return verdict;
}
