#include "symbols/outline.h"

#include "base/escape.h"
#include "base/hash.h"

#define DEPTH_MAX 200
#define SHORT_LIST 12 // bytes: to leave out a list that is no longer would gain little
#define ANONYMOUS "(anonymous namespace)::"

#define ALLOCATOR "std::allocator<$0>"
#define PAIR_ALLOCATOR "std::allocator<std::pair<$0 const, $1>>"
#define TRAITS "std::char_traits<$0>"

static const struct {
	const char *templates;   // each between spaces
	const char *defaults[5]; // by position. $N is an earlier argument
} standard[] = {
	{ " vector deque list forward_list ", { [1] = ALLOCATOR } },
	{ " set multiset ", { [1] = "std::less<$0>", ALLOCATOR } },
	{ " map multimap ", { [2] = "std::less<$0>", PAIR_ALLOCATOR } },
	{ " unordered_set unordered_multiset ",
	  { [1] = "std::hash<$0>", "std::equal_to<$0>", ALLOCATOR } },
	{ " unordered_map unordered_multimap ",
	  { [2] = "std::hash<$0>", "std::equal_to<$0>", PAIR_ALLOCATOR } },
	{ " stack queue ", { [1] = "std::deque<$0>" } },
	{ " priority_queue ", { [1] = "std::vector<$0>", "std::less<$0>" } },
	{ " unique_ptr ", { [1] = "std::default_delete<$0>" } },
	{ " basic_string basic_string_view basic_ios basic_istream basic_ostream basic_iostream "
	  "basic_streambuf basic_stringbuf basic_istringstream basic_ostringstream "
	  "basic_stringstream basic_filebuf basic_ifstream basic_ofstream basic_fstream ",
	  { [1] = TRAITS, ALLOCATOR } },
};

struct parser {
	const char *start, *at;
	GArray *pieces;
	uint32_t text; // the piece that more text would join, or 0
	unsigned depth;
	bool is_rust, failed;
};

static bool is_word(char c)
{
	return g_ascii_isalnum(c) || c == '_' || c == '$' || c & 0x80;
}

static size_t word_size(const char *at)
{
	size_t size = 0;

	while (is_word(at[size]))
		size++;
	return size;
}

static bool starts_with(const char *at, const char *prefix)
{
	while (*prefix && *at == *prefix)
		at++, prefix++;
	return !*prefix;
}

// The size of the word at @at. That of an operator takes in its sign.
static size_t token_size(const char *at)
{
	static const char *const signs[] = { "()", "[]", "<=>", "<<=", ">>=", "->*", "<<",
					     ">>", "<=", ">=",  "->",  "<",   ">",   "," };
	size_t size = word_size(at);

	if (!text_equal((struct text){ at, size }, text_of("operator")))
		return size;
	for (size_t i = 0; i < ARRAY_SIZE(signs); i++)
		if (starts_with(at + size, signs[i]))
			return size + strlen(signs[i]);
	return size + strspn(at + size, "+-*/%^&|~!=");
}

// A symbol does not say which namespaces are inline, so they are known by their looks.
static bool is_version(struct text word)
{
	static const char *const stems[] = { "v", "_V", "__", "__cxx", "__ndk", "__n", "lts_" };

	for (size_t i = 0; i < ARRAY_SIZE(stems); i++) {
		const char *number =
			starts_with(word.data, stems[i]) ? word.data + strlen(stems[i]) : "";

		if (g_ascii_isdigit(*number) && number[strspn(number, "0123456789_")] == ':')
			return true;
	}
	return starts_with(word.data, "json_abi") || starts_with(word.data, "__fs:");
}

static size_t quiet_size(const struct parser *parser)
{
	const char *at = parser->at;
	size_t size = word_size(at);

	if (parser->is_rust)
		return 0;
	if (starts_with(at, ANONYMOUS))
		return strlen(ANONYMOUS);
	if (starts_with(at, "[abi:")) {
		size = strlen("[abi:") + word_size(at + strlen("[abi:"));
		return at[size] == ']' ? size + 1 : 0;
	}
	if (at == parser->start || at[-1] != ':' || !starts_with(at + size, "::"))
		return 0;
	return is_version((struct text){ at, size }) ? size + strlen("::") : 0;
}

static uint32_t add_piece(struct parser *parser, enum piece_kind kind, const char *text,
			  size_t size)
{
	uint32_t index = parser->pieces->len;
	struct piece piece = { text, (uint32_t)size, index + 1, .kind = kind };

	g_array_append_val(parser->pieces, piece);
	parser->text = kind == PIECE_TEXT ? index : 0;
	return index;
}

static uint32_t take_piece(struct parser *parser, enum piece_kind kind, size_t size)
{
	parser->at += size;
	if (kind != PIECE_TEXT || !parser->text)
		return add_piece(parser, kind, parser->at - size, size);
	outline_piece(parser->pieces, parser->text)->size += (uint32_t)size;
	return parser->text;
}

static void end_piece(struct parser *parser, uint32_t index)
{
	outline_piece(parser->pieces, index)->end = parser->pieces->len;
	parser->text = 0;
}

// The name of the template whose arguments begin at @list, if it lies directly in std.
static struct text standard_template(const struct parser *parser, uint32_t list)
{
	const struct piece *last = outline_piece(parser->pieces, list - 1);
	const char *end = last->text + last->size, *name = end, *scope;

	if (last->kind != PIECE_TEXT)
		return (struct text){ 0 };
	while (name > last->text && is_word(name[-1]))
		name--;
	scope = name == last->text && last[-1].kind == PIECE_QUIET ? last[-1].text : name;
	if ((size_t)(scope - parser->start) < strlen("std::"))
		return (struct text){ 0 };
	scope -= strlen("std::");
	if (!starts_with(scope, "std::") ||
	    (scope > parser->start && (is_word(scope[-1]) || scope[-1] == ':')))
		return (struct text){ 0 };
	return (struct text){ name, (size_t)(end - name) };
}

static bool is_default(const GArray *pieces, const uint32_t *terms, size_t position,
		       const char *form)
{
	g_autofree char *given = form ? outline_text(pieces, terms[position], OUTLINE_ALL) : NULL;
	const char *at = given;

	for (; form && *form; form++) {
		if (*form != '$') {
			if (*at++ != *form)
				return false;
			continue;
		}
		g_autofree char *earlier = outline_text(pieces, terms[*++form - '0'], OUTLINE_ALL);

		if (!starts_with(at, earlier))
			return false;
		at += strlen(earlier);
	}
	return at && !*at;
}

// Return: false if the list at @list has gone, since the template has a name for this instance.
static bool drop_defaults(struct parser *parser, uint32_t list)
{
	struct text name = standard_template(parser, list);
	GArray *pieces = parser->pieces;
	uint32_t terms[ARRAY_SIZE(standard->defaults)] = { 0 };
	size_t row = 0, count = 0;

	if (!name.size)
		return true;
	g_autofree char *spaced = g_strdup_printf(" %.*s ", (int)name.size, name.data);

	while (!strstr(standard[row].templates, spaced))
		if (++row == ARRAY_SIZE(standard))
			return true;
	for (uint32_t at = list + 1; at < pieces->len; at = outline_piece(pieces, at)->end) {
		if (count == ARRAY_SIZE(terms))
			return true;
		terms[count++] = at;
	}
	while (count && is_default(pieces, terms, count - 1, standard[row].defaults[count - 1]))
		g_array_set_size(pieces, terms[--count]);
	if (count != 1 || !starts_with(name.data, "basic_"))
		return true;

	bool is_wide = is_default(pieces, terms, 0, "wchar_t");

	if (!is_wide && !is_default(pieces, terms, 0, "char"))
		return true;
	g_array_set_size(pieces, list);
	outline_piece(pieces, list - 1)->size -= (uint32_t)name.size;
	add_piece(parser, PIECE_TEXT, "w", is_wide);
	add_piece(parser, PIECE_TEXT, name.data + strlen("basic_"), name.size - strlen("basic_"));
	parser->text = 0;
	return false;
}

static char closer_of(char opener)
{
	static const char pairs[] = "<>()[]{}";
	const char *found = opener ? strchr(pairs, opener) : NULL;

	if (!found || (found - pairs) % 2)
		return '\0';
	return found[1];
}

static size_t qualifiers_size(const char *start)
{
	static const char *const qualifiers[] = { " const", " volatile", " &&", " &" };
	const char *at = start;

	for (size_t i = 0; i < ARRAY_SIZE(qualifiers); i++)
		at += starts_with(at, qualifiers[i]) ? strlen(qualifiers[i]) : 0;
	return (size_t)(at - start);
}

static void take_run(struct parser *parser, char closer, bool is_term);

// NOLINTBEGIN(misc-no-recursion): DEPTH_MAX bounds it.
static void take_term(struct parser *parser, char closer)
{
	uint32_t term = take_piece(parser, PIECE_TERM, 0);

	take_run(parser, closer, true);
	end_piece(parser, term);
}

static void take_list(struct parser *parser, size_t opener_size)
{
	uint32_t list = take_piece(parser, PIECE_LIST, opener_size);
	char closer = closer_of(parser->at[-1]);

	while (!parser->failed && *parser->at != closer) {
		take_term(parser, closer);
		parser->at += *parser->at == ',';
		parser->at += strspn(parser->at, " ");
	}
	if (parser->failed)
		return;
	if (closer == '>' && !drop_defaults(parser, list)) {
		parser->at++;
		return;
	}
	take_piece(parser, PIECE_CLOSE, 1 + (closer == ')' ? qualifiers_size(parser->at + 1) : 0));
	end_piece(parser, list);
}

// Brackets that follow no name, as in `<Vec as Drop>` or `void (*)`, are text.
static void take_brackets(struct parser *parser)
{
	char closer = closer_of(*parser->at);

	take_piece(parser, PIECE_TEXT, 1);
	take_run(parser, closer, false);
	if (!parser->failed)
		take_piece(parser, PIECE_TEXT, 1);
}

// Takes all before @closer, or in a term before a comma.
static void take_run(struct parser *parser, char closer, bool is_term)
{
	bool after_name = false;

	parser->failed |= ++parser->depth > DEPTH_MAX;
	while (!parser->failed && *parser->at != closer) {
		const char *at = parser->at;
		size_t quiet = quiet_size(parser), token = token_size(at);
		bool is_sign = *at == '<' && at > parser->start && strchr(")<", at[-1]) &&
			       !parser->is_rust && !after_name;

		if (closer && is_term && (*at == ',' || (*at == ' ' && at[1] == closer)))
			break;
		if (!*at) {
			parser->failed = true;
		} else if (quiet) {
			take_piece(parser, PIECE_QUIET, quiet);
		} else if (token) {
			take_piece(parser, PIECE_TEXT, token);
			parser->at += at[token - 1] == '<' && starts_with(at + token, " <");
		} else if (starts_with(at, "::<") && !starts_with(at, "::<impl ")) {
			take_list(parser, strlen("::<"));
		} else if (after_name && (*at == '<' || *at == '(')) {
			take_list(parser, 1);
		} else if (closer_of(*at) && !is_sign) {
			take_brackets(parser);
			after_name = *at != '(' || *parser->at == '(';
			continue;
		} else {
			take_piece(parser, PIECE_TEXT, 1 + starts_with(at, "->"));
			after_name = false;
			continue;
		}
		after_name = true;
	}
	parser->depth--;
}
// NOLINTEND(misc-no-recursion)

GArray *outline_create(const char *name, bool is_rust)
{
	GArray *pieces = g_array_new(false, false, sizeof(struct piece));
	struct parser parser = { name, name, pieces, .is_rust = is_rust };

	take_term(&parser, '\0');
	if (parser.failed) {
		g_array_set_size(pieces, 1);
		add_piece(&parser, PIECE_TEXT, name, strlen(name));
		end_piece(&parser, 0);
	}
	for (uint32_t index = pieces->len; index--;) {
		struct piece *piece = outline_piece(pieces, index);

		piece->hash = hash_more(piece->kind + 1, piece->text, piece->size);
		EACH_PIECE (at, pieces, index)
			piece->hash =
				hash_more(piece->hash, (char *)&outline_piece(pieces, at)->hash,
					  sizeof(piece->hash));
	}
	return pieces;
}

// The arguments of an enclosing class or function go without a trace, and so do a lambda's.
static bool is_of_scope(const GArray *outline, uint32_t term, const struct piece *list)
{
	return list->end < outline_piece(outline, term)->end &&
	       strchr(":#", *outline_piece(outline, list->end)->text);
}

static bool is_short(const GArray *outline, const struct piece *list)
{
	return outline_piece(outline, list->end - 1)->text - list->text <= SHORT_LIST;
}

static void put_term(GString *to, const GArray *outline, uint32_t term, enum outline_detail detail);

// NOLINTBEGIN(misc-no-recursion): as deep as the parser went.
static void put_list(GString *to, const GArray *outline, uint32_t list, enum outline_detail detail)
{
	const struct piece *opener = outline_piece(outline, list);
	bool left_out = false;

	if (to->len && to->str[to->len - 1] == '<' && *opener->text == '<')
		g_string_append_c(to, ' ');
	g_string_append_len(to, opener->text, opener->size);
	if (detail != OUTLINE_NEEDED || is_short(outline, opener))
		detail = OUTLINE_ALL;
	EACH_PIECE (at, outline, list) {
		const struct piece *piece = outline_piece(outline, at);
		bool is_shown = detail == OUTLINE_ALL || piece->is_needed;

		if (piece->kind == PIECE_CLOSE) {
			g_string_append_len(to, piece->text, piece->size);
		} else if (is_shown || !left_out) {
			g_string_append(to, at > list + 1 ? ", " : "");
			if (is_shown)
				put_term(to, outline, at, detail);
			else
				g_string_append(to, ELLIPSIS);
		}
		left_out = !is_shown;
	}
}

static void put_term(GString *to, const GArray *outline, uint32_t term, enum outline_detail detail)
{
	EACH_PIECE (at, outline, term) {
		const struct piece *piece = outline_piece(outline, at);

		if (piece->kind != PIECE_LIST) {
			if (piece->kind == PIECE_TEXT || outline_piece(outline, term)->needs_quiet)
				g_string_append_len(to, piece->text, piece->size);
		} else if (detail == OUTLINE_ALL || (detail != OUTLINE_BARE && piece->is_needed) ||
			   (term && !is_of_scope(outline, term, piece))) {
			put_list(to, outline, at, detail);
		}
	}
}
// NOLINTEND(misc-no-recursion)

char *outline_text(const GArray *outline, uint32_t index, enum outline_detail detail)
{
	GString *text = g_string_new(NULL);

	if (outline_piece(outline, index)->kind == PIECE_LIST)
		put_list(text, outline, index, detail);
	else
		put_term(text, outline, index, detail);
	return g_string_free(text, false);
}

const char *outline_next_component(const char *name)
{
	size_t depth = 0;

	// The type of a conversion has components of its own.
	if (starts_with(name, "operator "))
		return NULL;
	for (const char *at = name; *at;) {
		size_t token = token_size(at);

		if (!depth && starts_with(at, "::") &&
		    (at[2] != '<' || starts_with(at, "::<impl ")))
			return at + strlen("::");
		if (!token && closer_of(*at))
			depth++;
		else if (!token && depth && strchr(">)]}", *at))
			depth--;
		at += token ?: 1 + (size_t)starts_with(at, "->");
	}
	return NULL;
}

struct text outline_own_name(const char *name)
{
	for (const char *next; (next = outline_next_component(name));)
		name = next;

	const char *end = name + token_size(name);

	end += strcspn(end, starts_with(name, "operator ") ? "<(" : "<( :");
	return (struct text){ name, (size_t)(end - name) };
}
