// Runs the adapter against Tracy's client, and prints what passes between them. The linker's --wrap
// puts these functions in the way. This is C and C++ alike.
#if __has_include(<tracy/TracyC.h>) // the linters run without it
#include <librec/tracy.h>
#include <pthread.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#define WRAP(name, parameters, arguments, ...)         \
	void __real____tracy_emit_##name parameters;   \
	void __wrap____tracy_emit_##name parameters    \
	{                                              \
		printf(#name " " __VA_ARGS__);         \
		puts("");                              \
		__real____tracy_emit_##name arguments; \
	}

TracyCZoneCtx __real____tracy_emit_zone_begin(const struct ___tracy_source_location_data *,
					      int32_t);

static const char *names[64];

TracyCZoneCtx __wrap____tracy_emit_zone_begin(const struct ___tracy_source_location_data *place,
					      int32_t active)
{
	TracyCZoneCtx zone = __real____tracy_emit_zone_begin(place, active);

	names[zone.id % 64] = place->name;
	printf("zone_begin %s in %s%s\n", place->name, place->function,
	       zone.active ? "" : " (off)");
	return zone;
}

WRAP(zone_end, (TracyCZoneCtx zone), (zone), "%s", names[zone.id % 64])
WRAP(zone_text, (TracyCZoneCtx zone, const char *text, size_t size), (zone, text, size), "%s %.*s",
     names[zone.id % 64], (int)size, text)
WRAP(zone_color, (TracyCZoneCtx zone, uint32_t color), (zone, color), "%s %06x",
     names[zone.id % 64], color)
WRAP(plot_int, (const char *name, int64_t value), (name, value), "%s %d", name, (int)value)
WRAP(frame_mark, (const char *name), (name), "%s", name)
#ifdef TracyCSecureAlloc // before 0.14
WRAP(message, (const char *text, size_t size, int32_t depth), (text, size, depth), "%.*s",
     (int)size, text)
WRAP(memory_alloc, (const void *at, size_t size, int32_t secure), (at, size, secure), "%p %zu", at,
     size)
WRAP(memory_free, (const void *at, int32_t secure), (at, secure), "%p", at)
#else
WRAP(logString, (int8_t severity, int32_t color, int32_t depth, size_t size, const char *text),
     (severity, color, depth, size, text), "%d %.*s", severity, (int)size, text)
WRAP(memory_alloc, (const void *at, size_t size), (at, size), "%p %zu", at, size)
WRAP(memory_free, (const void *at), (at), "%p", at)
#endif
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#ifdef __cplusplus
}
#endif

static rec_task_t task;
static rec_span_t held;

static void *finish(void *unused)
{
	rec_task_resume(task);
	span_exit(held);
	rec_task_end(task);
	return unused;
}

int main(void)
{
	static struct rec_options options;
	pthread_t thread;

	options.size = sizeof(options);
	options.backend = &rec_tracy;
	if (rec_start(&options))
		return 1;

	rec_span_t outer = span_enter("outer");

	span_attr(outer, "bytes", 12);
	span_color(outer, 0x123456);
	task = rec_task_begin("task");
	held = span_enter("held");
	span_attr(task.span, "late", 1.5);
	span_error(held, "no luck");
	rec_task_suspend(task);
	rec_log(REC_INFO, "{} of {}", 1, "two");
	rec_counter("depth", -3);
	rec_frame("video");
	rec_alloc((void *)64, 100);
	rec_free((void *)64);
	span_exit(outer);
	return pthread_create(&thread, NULL, finish, NULL) || pthread_join(thread, NULL);
}
#endif
