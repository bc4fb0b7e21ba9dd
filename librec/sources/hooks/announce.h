#pragma once

// Before any thunk or return stub is made. Context: under the registry's lock.
void hooks_init(void);
