// Takes the place of write(), so that a program can hold its own flusher up.
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static _Atomic bool holding;

// NOLINTNEXTLINE(misc-definitions-in-headers): one file of a program includes this
__attribute__((no_instrument_function)) ssize_t write(int fd, const void *buf, size_t n)
{
	while (holding)
		usleep(1000);
	return syscall(SYS_write, fd, buf, n);
}
