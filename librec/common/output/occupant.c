#include "common/output/occupant.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/file.h"
#include "common/format/block.h"

void occupant_inspect(int folder, const char *name, struct occupant *found)
{
	AUTO_BUFFER struct buffer scratch = { 0 };
	struct process_info info;
	struct block_input input;
	struct stat status;
	uint64_t next;

	*found = (struct occupant){ .kind = OCCUPANT_NOTHING };
	if (fstatat(folder, name, &status, 0))
		return;
	found->kind = S_ISREG(status.st_mode) ? OCCUPANT_FOREIGN : OCCUPANT_DEVICE;
	if (found->kind == OCCUPANT_DEVICE)
		return;
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

	if (fd < 0 || block_input_init(&input, fd))
		return;
	enum start_result start = block_read_start(&input, &scratch, &info, &next);

	if (start != START_OK) {
		found->kind = start == START_EMPTY     ? OCCUPANT_EMPTY
			      : start == START_FOREIGN ? OCCUPANT_FOREIGN
						       : OCCUPANT_UNREADABLE;
		return;
	}
	found->kind = OCCUPANT_TRACE;
	found->info = info;
	found->is_locked = file_is_locked(fd, LOCK_RECORDING);
	found->is_closed = block_read_ending(&input, &found->ending);
	found->finished = found->is_closed && ending_is_orderly(&found->ending);
	text_copy(found->rings, sizeof(found->rings), info.rings);
	found->info.clock_reason = found->info.command = found->info.host = found->info.boot =
		found->info.rings = text_of("");
}
