// Runs XRay's flight-data mode for the life of a program, with buffers that hold every call, and
// writes them out at exit. XRay's own header is for C++ only.
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier)
int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *options);
int __xray_patch(void);
int __xray_log_finalize(void);
int __xray_log_flushLog(void);
// NOLINTEND(bugprone-reserved-identifier)

// With more buffers than 16, llvm-xray 14 was seen to read the calls out of order.
#define OPTIONS "buffer_size=33554432:buffer_max=16:func_duration_threshold_us=0:grace_period_ms=0"
#define INITIALIZED 2

static void finish(void)
{
	__xray_log_finalize();
	__xray_log_flushLog();
}

__attribute__((constructor)) static void start(void)
{
	if (__xray_log_select_mode("xray-fdr") ||
	    __xray_log_init_mode("xray-fdr", OPTIONS) != INITIALIZED || atexit(finish))
		abort();
	__xray_patch();
}
