// The filter's verdicts on hand-written probes.
#pragma once

#include "policy/policy.h"

/**
 * spans_judge() - Judge @site, which @entry describes.
 * @module: the path of the one that holds it. Needed only if policy_uses(RULE_MODULE).
 * Context: under the registry's lock.
 */
struct verdict spans_judge(uint32_t site, const struct site_entry *entry, struct text module);

// Lock-free.
struct verdict spans_verdict(uint32_t site);
