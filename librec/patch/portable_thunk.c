// Processors that have only the portable hooks have no thunks.
#include "patch/thunk.h"

bool thunks_write(const struct module *module, enum thunk_form form)
{
	(void)module;
	(void)form;
	return false;
}
