#include <criterion/criterion.h>

#include "base/escape.h"

static void expect_escaped(const char *raw, enum escape style, const char *expected)
{
	g_autofree char *escaped = escape(raw, style);

	cr_expect_str_eq(escaped, expected);
}

Test(escape, terminal_shows_controls_and_keeps_other_text)
{
	expect_escaped("a\n\033[0m\x7f", ESCAPE_TERMINAL, "a\\n\\x1b[0m\\x7f");
	expect_escaped("\xc2\x9b|\xe2\x80\xae|\xe2\x80\xac", ESCAPE_TERMINAL,
		       "\\u009b|\\u202e|\\u202c");
	expect_escaped("größe 日本 \"x\"", ESCAPE_TERMINAL, "größe 日本 \"x\"");
}

Test(escape, overlong_surrogate_and_cut_sequences_are_invalid)
{
	expect_escaped("\xc0\xaf\xed\xa0\x80\xe6\x97", ESCAPE_TERMINAL,
		       "\\xc0\\xaf\\xed\\xa0\\x80\\xe6\\x97");
	expect_escaped("\xff", ESCAPE_JSON, "\"\\ufffd\"");
}

Test(escape, a_word_is_quoted_only_when_it_must_be)
{
	expect_escaped("ns::parse<int>", ESCAPE_WORD, "ns::parse<int>");
	expect_escaped("two words", ESCAPE_WORD, "\"two words\"");
	expect_escaped("a\"b\\", ESCAPE_WORD, "\"a\\\"b\\\\\"");
	expect_escaped("", ESCAPE_WORD, "\"\"");
}

Test(escape, json_cannot_close_a_script)
{
	expect_escaped("</script>\001", ESCAPE_JSON, "\"<\\/script>\\u0001\"");
}

Test(escape, csv_holds_no_formula)
{
	expect_escaped("=1+1", ESCAPE_CSV, "'=1+1");
	expect_escaped("@a,\"b\"", ESCAPE_CSV, "\"'@a,\"\"b\"\"\"");
}

Test(escape, a_folded_frame_adds_no_depth_and_no_weight)
{
	expect_escaped("a;b", ESCAPE_FOLDED, "a:b");
	expect_escaped("step 12", ESCAPE_FOLDED, "step_12");
	expect_escaped("step two", ESCAPE_FOLDED, "step two");
}

Test(escape, any_bytes_become_one_line_of_utf8)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);

	for (int round = 0; round < 5000; round++) {
		g_autoptr(GString) escaped = g_string_new(NULL);
		char raw[12];

		for (size_t i = 0; i < sizeof(raw); i++)
			raw[i] = (char)g_rand_int(random);
		escape_append(escaped, (struct text){ raw, sizeof(raw) },
			      (enum escape)(round % (ESCAPE_FOLDED + 1)));
		bool clean = g_utf8_validate_len(escaped->str, escaped->len, NULL);

		for (const char *at = escaped->str; clean && *at; at = g_utf8_next_char(at))
			clean = !g_unichar_iscntrl(g_utf8_get_char(at));
		if (!clean)
			cr_assert_fail("round %d", round);
	}
}

Test(escape, shortening_counts_columns)
{
	g_autoptr(GString) text = g_string_new("日本語のなまえ");

	text_shorten(text, 14);
	cr_expect_str_eq(text->str, "日本語のなまえ");
	text_shorten(text, 8);
	cr_expect_str_eq(text->str, "日本...");
}
