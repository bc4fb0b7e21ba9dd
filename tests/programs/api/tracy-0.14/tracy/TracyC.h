// Stands in for the header of Tracy 0.14, which has no package: the types of what the adapter
// calls.
#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
enum {
	TracyMessageSeverityTrace
};

struct ___tracy_source_location_data {
	const char *name, *function, *file;
	uint32_t line, color;
};

typedef struct {
	uint32_t id;
	int32_t active;
} TracyCZoneCtx;

TracyCZoneCtx ___tracy_emit_zone_begin(const struct ___tracy_source_location_data *, int32_t);
void ___tracy_emit_zone_end(TracyCZoneCtx);
void ___tracy_emit_zone_text(TracyCZoneCtx, const char *, size_t);
void ___tracy_emit_zone_color(TracyCZoneCtx, uint32_t);
void ___tracy_emit_logString(int8_t, int32_t, int32_t, size_t, const char *);
void ___tracy_emit_plot(const char *, double);
void ___tracy_emit_plot_int(const char *, int64_t);
void ___tracy_emit_frame_mark(const char *);
void ___tracy_emit_memory_alloc(const void *, size_t);
void ___tracy_emit_memory_free(const void *);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
