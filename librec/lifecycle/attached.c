#include "lifecycle/attached.h"

#include <errno.h>

#include "backend/backend.h"
#include "control/apply.h"
#include "lifecycle/life.h"
#include "recording/message.h"
#include "recording/registry.h"

bool attached_is_possible(void)
{
	return !life_is_foreign();
}

static int create_recorder(struct settings *settings, const struct output_path *target)
{
	life_settle();
	if (life.current || backend_is_on()) {
		message("it is recording already; `rectrace ctl %d` controls that", getpid());
		return -EALREADY;
	}
	settings_deinit(&life.settings);
	life.settings = *settings;
	life.settings.attached = true;
	settings_init(settings);
	life.target = *target;
	life.spans_predate = true;
	return life_create_recorder();
}

int attached_begin(struct settings *settings, const struct output_path *target, void (*undo)(void))
{
	mutex_lock(&life.control);

	int err = create_recorder(settings, target);

	if (err) {
		mutex_unlock(&life.control);
		return err;
	}
	life.is_attached = true;
	life.undo_in_child = undo;
	// Not every function that is open has a frame that can be found.
	life.current->mapping.header->rules_changed = true;
	registry_lock();
	control_expect(&life.settings, life.current->flusher.recording->rings.clock);
	registry_unlock();
	return 0;
}

void attached_open(void)
{
	life_open_recording(false);
}

void attached_go_on(void)
{
	mutex_unlock(&life.control);
}

void attached_end(void (*finish)(void))
{
	mutex_lock(&life.control);
	if (life.is_attached)
		life_stop(ENDING_STOPPED);
	if (finish)
		finish();
	life.undo_in_child = NULL;
	mutex_unlock(&life.control);
}
