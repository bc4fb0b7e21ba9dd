// A pprof profile: a sample for each call path, threads merged, with its calls and its self time.
#include "export/export.h"
#include "export/gzip.h"
#include "export/proto.h"
#include "model/paths.h"

// Field numbers, by message.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING = 6,
	PROFILE_TIME = 9,
	PROFILE_DURATION = 10,

	VALUE_TYPE_NAME = 1,
	VALUE_TYPE_UNIT = 2,

	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES = 2,
	SAMPLE_LABEL = 3,
	LABEL_KEY = 1,
	LABEL_TEXT = 2,

	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_HAS_FUNCTIONS = 7,

	LOCATION_ID = 1,
	LOCATION_MAPPING = 2,
	LOCATION_LINE = 4,
	LINE_FUNCTION = 1,
	LINE_NUMBER = 2,

	FUNCTION_ID = 1,
	FUNCTION_NAME = 2,
	FUNCTION_FILE = 4,
	FUNCTION_LINE = 5,
};

#define THE_MAPPING 1

struct pprof {
	struct out *out;
	z_stream gzip;
	struct proto proto; // fields of the profile that are not yet compressed
	uint64_t strings;
	uint64_t label_key, label_text; // of a sample whose time is an estimate; 0 until needed
	bool *defined;                  // by name index
};

static void compress_fields(struct pprof *pprof, int flush)
{
	z_stream *gzip = &pprof->gzip;

	gzip->next_in = pprof->proto.data;
	gzip->avail_in = (unsigned)pprof->proto.size;
	do {
		gzip->next_out = (uint8_t *)out_room(pprof->out, OUT_SIZE / 2);
		gzip->avail_out = OUT_SIZE / 2;
		deflate(gzip, flush);
		pprof->out->at = (char *)gzip->next_out;
	} while (!gzip->avail_out);
	pprof->proto.size = 0;
}

// Returns its index. pprof prints strings to a terminal as they are, so they are escaped for one.
static uint64_t add_string(struct pprof *pprof, const char *string)
{
	g_autofree char *escaped = escape(string, ESCAPE_TERMINAL);

	proto_string(&pprof->proto, PROFILE_STRING, text_of(escaped));
	return pprof->strings++;
}

static void add_sample_type(struct pprof *pprof, const char *name, const char *unit)
{
	uint64_t name_index = add_string(pprof, name), unit_index = add_string(pprof, unit);
	size_t start = proto_open(&pprof->proto, PROFILE_SAMPLE_TYPE);

	proto_uint(&pprof->proto, VALUE_TYPE_NAME, name_index);
	proto_uint(&pprof->proto, VALUE_TYPE_UNIT, unit_index);
	proto_close(&pprof->proto, start);
}

// The mapping says that it has function names, so that pprof does not look for the program.
static void add_mapping(struct pprof *pprof, const struct trace *trace)
{
	uint64_t file = add_string(pprof, trace->info.command.data);
	size_t start = proto_open(&pprof->proto, PROFILE_MAPPING);

	proto_uint(&pprof->proto, MAPPING_ID, THE_MAPPING);
	proto_uint(&pprof->proto, MAPPING_FILE, file);
	proto_uint(&pprof->proto, MAPPING_HAS_FUNCTIONS, true);
	proto_close(&pprof->proto, start);
}

static void add_head(struct pprof *pprof, const struct query *query)
{
	const struct run *run = query->run;
	uint64_t end = query->selection.to ? min_u64(query->selection.to, run->end) : run->end;

	add_string(pprof, "");
	add_sample_type(pprof, "calls", "count");
	add_sample_type(pprof, run->logical ? "ticks" : "wall",
			run->logical ? "count" : "nanoseconds");
	if (run->sched)
		add_sample_type(pprof, "cpu", "nanoseconds");
	add_mapping(pprof, run->traces->pdata[0]);
	if (run->logical)
		return;
	proto_uint(&pprof->proto, PROFILE_TIME, run->origin_real_ns + query->selection.from);
	proto_uint(&pprof->proto, PROFILE_DURATION, end - min_u64(end, query->selection.from));
}

// A name's function and its one location have the same id.
static uint64_t name_id(const struct name *name)
{
	return (uint64_t)name->index + 1;
}

static void add_name(struct pprof *pprof, const struct name *name)
{
	struct proto *proto = &pprof->proto;
	uint64_t text = add_string(pprof, name->text);
	uint64_t file = name->file ? add_string(pprof, name->file) : 0;
	size_t start = proto_open(proto, PROFILE_FUNCTION);

	proto_uint(proto, FUNCTION_ID, name_id(name));
	proto_uint(proto, FUNCTION_NAME, text);
	proto_uint(proto, FUNCTION_FILE, file);
	proto_uint(proto, FUNCTION_LINE, name->line);
	proto_close(proto, start);

	start = proto_open(proto, PROFILE_LOCATION);
	proto_uint(proto, LOCATION_ID, name_id(name));
	proto_uint(proto, LOCATION_MAPPING, THE_MAPPING);

	size_t line = proto_open(proto, LOCATION_LINE);

	proto_uint(proto, LINE_FUNCTION, name_id(name));
	proto_uint(proto, LINE_NUMBER, name->line);
	proto_close(proto, line);
	proto_close(proto, start);
	pprof->defined[name->index] = true;
}

static void add_sample(struct pprof *pprof, const struct paths *paths, const struct path *leaf)
{
	struct proto *proto = &pprof->proto;

	if (path_estimates(leaf) && !pprof->label_key) {
		pprof->label_key = add_string(pprof, "time");
		pprof->label_text = add_string(pprof, "estimated");
	}

	size_t start = proto_open(proto, PROFILE_SAMPLE);
	size_t list = proto_open(proto, SAMPLE_LOCATIONS);

	for (const struct path *path = leaf; path->depth; path = &paths->nodes[path->parent])
		proto_packed(proto, name_id(path->site->name));
	proto_close(proto, list);
	list = proto_open(proto, SAMPLE_VALUES);
	proto_packed(proto, leaf->calls);
	proto_packed(proto, leaf->times.self);
	if (paths->by_cpu)
		proto_packed(proto, times_self_cpu(leaf->times));
	proto_close(proto, list);
	if (path_estimates(leaf)) {
		list = proto_open(proto, SAMPLE_LABEL);
		proto_uint(proto, LABEL_KEY, pprof->label_key);
		proto_uint(proto, LABEL_TEXT, pprof->label_text);
		proto_close(proto, list);
	}
	proto_close(proto, start);
}

static enum status pprof_write(struct query *query, struct out *out)
{
	struct paths *paths = export_paths(query);
	struct pprof pprof = { .out = out, .defined = g_new0(bool, query->run->names->len) };

	paths->by_cpu = query->run->sched;
	gzip_init(&pprof.gzip);
	add_head(&pprof, query);
	for (uint32_t i = 1; i < paths->count; i++) {
		const struct path *path = &paths->nodes[i];

		if (path_is_back_edge(paths, path))
			continue;
		if (!pprof.defined[path->site->name->index])
			add_name(&pprof, path->site->name);
		add_sample(&pprof, paths, path);
		if (pprof.proto.size >= OUT_SIZE)
			compress_fields(&pprof, Z_NO_FLUSH);
	}
	compress_fields(&pprof, Z_FINISH);
	deflateEnd(&pprof.gzip);
	proto_deinit(&pprof.proto);
	g_free(pprof.defined);
	return STATUS_DONE;
}

EXPORT_FORMAT(pprof, .suffixes = SUFFIXES(".pprof", ".pb.gz"), .binary = true,
	      .write = pprof_write);
