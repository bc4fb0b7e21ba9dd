// The filter's verdicts on hand-written probes.
#pragma once

#include "policy/policy.h"

/**
 * spans_judge() - Judge @site, which @entry describes and whose word is in the module at @inside.
 * Context: under the registry's lock.
 */
struct verdict spans_judge(uint32_t site, const struct site_entry *entry, const void *inside);

// Lock-free.
struct verdict spans_verdict(uint32_t site);
