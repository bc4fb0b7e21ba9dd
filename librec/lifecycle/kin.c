#include "lifecycle/kin.h"

#include "lifecycle/life.h"

// In a child that no fork handler ran in, the lock may be held for ever.
#define PATIENCE_NS 2000000000

bool kin_tell_of_exec(enum child_error why)
{
	struct child_entry child = { 0, (uint64_t)getpid(), why };

	if (!mutex_lock_within(&life.control, PATIENCE_NS))
		return false;

	struct family *family =
		life.current ? ring_file_family(life.current->mapping.header) : life.family;

	// An attach follows no child. The process's own exec shows in its ending.
	if (life.is_attached)
		child.error = CHILD_FORKED_ATTACHED;

	bool is_left_out =
		life.is_left_out || (life.current && !life.settings.children && life_is_foreign());

	if (family && !is_left_out && (!life.is_attached || life_is_foreign()))
		family_tell(family, child);
	mutex_unlock(&life.control);
	return family || is_left_out;
}
