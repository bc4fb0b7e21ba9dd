#include "support.h"

#include <sanitizer/allocator_interface.h>
#include <sanitizer/asan_interface.h>
#include <stdio.h>
#include <sys/mman.h>

const struct scratch_file *scratch_fill(struct text bytes)
{
	static struct scratch_file file;

	if (!file.path[0]) {
		file.fd = memfd_create("fuzz", MFD_CLOEXEC);
		(void)snprintf(file.path, sizeof(file.path), "/proc/self/fd/%d", file.fd);
	}
	REQUIRE(!ftruncate(file.fd, 0) && !lseek(file.fd, 0, SEEK_SET) &&
		!file_write(file.fd, bytes));
	return &file;
}

void require_readable(struct text text)
{
	REQUIRE(!text.size || !__asan_region_is_poisoned((void *)text.data, text.size));
}

// The library takes its memory from mmap(), where AddressSanitizer sees no bounds. The linker sends
// those calls here, by the name that Meson's _FILE_OFFSET_BITS gives them.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
__typeof__(mmap64) __real_mmap64, __wrap_mmap64;
__typeof__(munmap) __real_munmap, __wrap_munmap;

void *__wrap_mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	if (address || !(flags & MAP_ANONYMOUS))
		return __real_mmap64(address, size, protection, flags, fd, offset);
	void *memory = calloc(1, size);

	return memory ? memory : MAP_FAILED;
}

int __wrap_munmap(void *address, size_t size)
{
	if (!__sanitizer_get_ownership(address))
		return __real_munmap(address, size);
	free(address);
	return 0;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
	void *pages = pages_alloc(1);

	(void)argc;
	(void)argv;
	REQUIRE(__sanitizer_get_ownership(pages));
	pages_free(pages, 1);
	return 0;
}
