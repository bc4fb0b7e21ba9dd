// Linked into a program, this makes every file system seem to have 8 MiB, which keeps the ring file
// small.
#include <sys/statvfs.h>

int statvfs64(const char *path, struct statvfs64 *space)
{
	(void)path;
	*space = (struct statvfs64){ .f_frsize = 4096, .f_blocks = 2048, .f_bavail = 2048 };
	return 0;
}
