#include "cmd/diff_text.h"
#include "compare/gdb.h"
#include "query/caveats.h"

static void json_place(struct json *json, struct place place)
{
	json_string(json, "file", place.file);
	json_optional(json, "line", place.line, place.line);
	if (place.column)
		json_uint(json, "column", place.column);
}

static const char *move_kind(uint32_t key)
{
	static const char *const kinds[KEY_FIRST] = { "return", "unwind", "end", "gap" };

	if (key < KEY_FIRST)
		return kinds[key];
	return key_is_call(key) ? "call" : "block";
}

static void json_sightings(struct json *json, const char *key, struct codes *codes,
			   const struct thread *thread, const GArray *sightings)
{
	json_open(json, key, '[');
	for (unsigned i = 0; i < sightings->len; i++) {
		const struct move *move = &sighting_at(sightings, i)->move;
		const struct site *site = move_site(thread, move);

		json_open(json, NULL, '{');
		json_string(json, "kind", move_kind(move->key));
		json_uint(json, "depth", sighting_at(sightings, i)->depth + key_is_call(move->key));
		if (thread && site) {
			json_string(json, "name", site->name->text);
			json_optional(json, "id", move->id, site->kind != SITE_BLOCK);
			json_place(json, site_place(codes, site));
		}
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_gdb(struct json *json, struct codes *codes, const struct difference *difference,
		     int side)
{
	g_auto(GStrv) words = gdb_command(codes, difference, side);

	if (!words)
		return;
	json_open(json, "gdb", '[');
	for (char **word = words; *word; word++)
		json_string(json, NULL, *word);
	json_close(json, ']');
}

static void json_difference(struct json *json, const struct comparison *comparison,
			    struct codes *codes, unsigned index)
{
	const struct difference *difference = comparison->differences->pdata[index];
	struct thread *const *threads = difference->threads.of;
	struct place branch = branch_place(codes, difference);

	json_open(json, NULL, '{');
	json_uint(json, "agreed", difference->agreed);
	json_uint(json, "depth", difference->depth);
	json_sightings(json, "stack", codes, threads[0], difference->stack[0]);
	json_sightings(json, "before", codes, threads[0], difference->before);
	if (branch.file) {
		json_open(json, "branch", '{');
		json_place(json, branch);
		json_close(json, '}');
	}
	for (int side = 0; side < 2; side++) {
		json_open(json, side ? "b" : "a", '{');
		json_string(json, "thread", threads[side] ? threads[side]->label : NULL);
		json_sightings(json, "next", codes, threads[side], difference->next[side]);
		if (comparison->all)
			json_uint(json, "calls", difference->detours[side].calls);
		if (!index)
			json_gdb(json, codes, difference, side);
		json_close(json, '}');
	}
	if (comparison->all)
		json_bool(json, "rejoins", difference->rejoins);
	json_close(json, '}');
}

void show_json(struct out *out, const struct comparison *comparison, struct codes *codes)
{
	static const char *const results[] = { "same", "different", "unknown" };
	struct json json = { out };

	json_open(&json, NULL, '{');
	json_string(&json, "result", results[comparison_status(comparison)]);
	json_uint(&json, "calls", comparison->calls);
	json_uint(&json, "blocks", comparison->blocks);
	json_uint(&json, "threads", comparison->threads);
	json_uint(&json, "different_threads", comparison->different_threads);
	json_bool(&json, "more", comparison->has_more);
	json_doubts(&json, comparison->doubts);
	json_open(&json, "differences", '[');
	for (unsigned i = 0; i < comparison->differences->len; i++)
		json_difference(&json, comparison, codes, i);
	json_close(&json, ']');
	json_close(&json, '}');
}
