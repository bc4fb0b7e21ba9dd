// Times, as traces hold them.
#pragma once

#include <stdint.h>
#include <time.h>

#define NS_PER_SECOND 1000000000

static inline uint64_t timespec_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec;
}
