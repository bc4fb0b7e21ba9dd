// rectrace diff --json: the differences in the order of calls.
#include "cmd/diff_output.h"
#include "compare/gdb.h"
#include "compare/values.h"
#include "render/results.h"

static void json_location(struct json *json, struct location location)
{
	json_string(json, "file", location.file);
	json_optional(json, "line", location.line, location.line);
	if (location.column)
		json_uint(json, "column", location.column);
}

static const char *token_kind(uint32_t key)
{
	static const char *const kinds[KEY_FIRST] = { "return", "unwind", "end", "gap" };

	if (key < KEY_FIRST)
		return kinds[key];
	if (key_is_value(key))
		return "value";
	return key_is_call(key) ? "call" : "block";
}

static void json_tokens(struct json *json, const char *key, const struct comparison *comparison,
			struct codes *codes, const struct thread *thread, const GArray *tokens)
{
	json_open(json, key, '[');
	EACH_ELEMENT (const struct nested_token, nested, tokens) {
		const struct token *token = &nested->token;
		const struct site *site = token_site(thread, token);

		json_open(json, NULL, '{');
		json_string(json, "kind", token_kind(token->key));
		json_uint(json, "depth", nested->depth + key_is_call(token->key));
		if (key_is_value(token->key)) {
			json_string(json, "name", site->name->text);
			json_text(json, "value", string_text(value_text(comparison, token)));
		} else if (thread && site) {
			json_string(json, "name", site->name->text);
			json_optional(json, "id", token->id, site->kind != SITE_BLOCK);
			json_location(json, site_location(codes, site));
		}
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void json_difference(struct json *json, const struct comparison *comparison,
			    struct codes *codes, unsigned index)
{
	const struct difference *difference = comparison->differences->pdata[index];
	const struct thread *const *threads = difference->threads.of;
	struct location branch = branch_location(codes, difference);

	json_open(json, NULL, '{');
	json_uint(json, "agreed", difference->agreed);
	json_uint(json, "depth", difference->depth);
	json_tokens(json, "stack", comparison, codes, threads[0], difference->stack[0]);
	json_tokens(json, "before", comparison, codes, threads[0], difference->before);
	if (branch.file) {
		json_open(json, "branch", '{');
		json_location(json, branch);
		json_close(json, '}');
	}
	for (int side = 0; side < 2; side++) {
		g_auto(GStrv) gdb = index ? NULL : gdb_command(comparison, codes, difference, side);

		json_open(json, side ? "b" : "a", '{');
		json_string(json, "thread", threads[side] ? threads[side]->label : NULL);
		json_tokens(json, "next", comparison, codes, threads[side], difference->next[side]);
		if (comparison->all)
			json_uint(json, "calls", difference->skipped[side].calls);
		if (gdb)
			json_strings(json, "gdb", gdb, g_strv_length(gdb));
		json_close(json, '}');
	}
	if (comparison->all)
		json_bool(json, "rejoins", difference->rejoins);
	json_close(json, '}');
}

void diff_write_json(struct out *out, const struct comparison *comparison, struct codes *codes,
		     uint64_t skipped)
{
	static const char *const results[] = { "same", "different", "unknown" };
	struct json json = { out };

	json_open(&json, NULL, '{');
	json_string(&json, "result", results[comparison_status(comparison)]);
	json_uint(&json, "calls", comparison->calls);
	json_uint(&json, "blocks", comparison->blocks);
	if (comparison->keys[0].has_values)
		json_uint(&json, "values", comparison->values);
	json_uint(&json, "threads", comparison->threads);
	json_uint(&json, "different_threads", comparison->different_threads);
	json_bool(&json, "more", comparison->has_more);
	json_caveats(&json, comparison->caveats);
	json_uint(&json, "skipped", skipped);
	json_open(&json, "differences", '[');
	for (unsigned i = 0; i < comparison->differences->len; i++)
		json_difference(&json, comparison, codes, i);
	json_close_list(&json);
}
