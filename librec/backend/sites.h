// The registry's sites as a back end sees them.
#pragma once

#include <librec.h>

// Context: outside a guard. A new site takes the registry's lock. Return: NULL if out of memory.
struct rec_site *backend_site(uint32_t id);

// The same for a name that no probe has given.
struct rec_site *backend_site_named(const char *name);
// Inside a guard. Takes the last back end's user data out of every site.
void backend_sites_clear(void);
