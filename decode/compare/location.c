#include "compare/location.h"

static struct location location_of(const struct code_line *line)
{
	return (struct location){ line->file, line->line, line->column };
}

struct location site_location(struct codes *codes, const struct site *site)
{
	const struct code *code = site->kind == SITE_BLOCK ? codes_find(codes, site->module) : NULL;
	const struct code_line *start =
		code ? code_block_start(code, code_block_at(code, site->address)) : NULL;

	return start ? location_of(start) : (struct location){ site->file, site->line };
}

struct location branch_location(struct codes *codes, const struct difference *difference)
{
	bool has_block = false;

	for (int side = 0; side < 2; side++) {
		uint32_t key = nested_token_at(difference->next[side], 0)->token.key;

		if (key != KEY_RETURN && (key < KEY_FIRST || key_is_call(key) || key_is_value(key)))
			return (struct location){ 0 };
		has_block |= key != KEY_RETURN;
	}
	if (!has_block || !difference->depth)
		return (struct location){ 0 };

	// If the call has recorded no block yet, it is still in its first block.
	const struct trace *trace = difference->threads.of[0]->trace;
	const struct nested_token *call =
		nested_token_at(difference->stack[0], difference->stack[0]->len - 1);
	const struct site *site =
		trace_site(trace, difference->block ? difference->block : call->token.site);
	const struct code *code = codes_find(codes, site->module);
	const struct code_block *block =
		(difference->block ? code_block_at : code_first_block)(code, site->address);

	if (!code_block_start(code, block))
		return (struct location){ 0 };
	return (struct location){ code_line(code, block->end_line - 1)->file,
				  code_line(code, block->end_line - 1)->line };
}
