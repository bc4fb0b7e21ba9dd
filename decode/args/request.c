#include "args/request.h"

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

static const struct given_type given_types[] = {
	{ "string", LOAD_STRING, 64 }, { "pointer", LOAD_POINTER, 64 }, { "bool", LOAD_BOOL, 8 },
	{ "char", LOAD_INT, 8 },       { "uchar", LOAD_UINT, 8 },       { "short", LOAD_INT, 16 },
	{ "ushort", LOAD_UINT, 16 },   { "int", LOAD_INT, 32 },         { "uint", LOAD_UINT, 32 },
	{ "long", LOAD_INT, 64 },      { "ulong", LOAD_UINT, 64 },      { "float", LOAD_FLOAT, 32 },
	{ "double", LOAD_FLOAT, 64 },
};

static void step_deinit(void *step)
{
	g_free(((struct path_step *)step)->member);
}

static void value_destroy(void *data)
{
	struct wanted_value *value = data;

	g_free(value->text);
	g_free(value->key);
	g_free(value->root);
	g_array_unref(value->steps);
	g_free(value);
}

void request_destroy(void *data)
{
	struct request *request = data;

	g_free(request->text);
	g_free(request->glob);
	g_ptr_array_unref(request->values);
	g_free(request);
}

// Return: NULL if there is none at *@at.
static char *take_name(const char **at)
{
	size_t size = strspn(*at, NAME_LETTERS);

	*at += size;
	return size ? g_strndup(*at - size, size) : NULL;
}

static bool take_step(const char **at, struct path_step *step)
{
	if (**at == '.' || g_str_has_prefix(*at, "->")) {
		*at += **at == '.' ? 1 : 2;
		return (step->member = take_name(at));
	}

	char *end = NULL;
	int64_t index = **at == '[' ? g_ascii_strtoll(*at + 1, &end, 10) : 0;

	if (!end || end == *at + 1 || *end != ']' || index < INT32_MIN || index > INT32_MAX)
		return false;
	step->index = (int32_t)index;
	*at = end + 1;
	return true;
}

static bool find_type(struct wanted_value *value, const char *name, GError **error)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (size_t i = 0; i < ARRAY_SIZE(given_types); i++) {
		if (!g_ascii_strcasecmp(name, given_types[i].name))
			value->type = &given_types[i];
		g_string_append_printf(names, "%s%s", i ? ", " : "", given_types[i].name);
	}
	return value->type || set_error(error, "'%s' is no type; they are %s", name, names->str);
}

static bool value_parse(struct wanted_value *value, GError **error)
{
	const char *text = value->text, *equals = strchr(text, '=');
	const char *path = equals ? equals + 1 : text, *at = path;
	bool good = equals != text && (value->root = take_name(&at));

	while (good && *at && *at != '/') {
		struct path_step step = { 0 };

		good = take_step(&at, &step);
		g_array_append_val(value->steps, step);
	}
	if (!good)
		return set_error(error,
				 "'%s' is no value; write one as key, key->name, argv[1], "
				 "key->ptr/string or size=arg2/long",
				 text);
	value->key = g_strndup(text, (size_t)((equals ? equals : at) - text));
	return !*at || find_type(value, at + 1, error);
}

// The two colons of a C++ name part nothing.
static const char *next_colon(const char *at)
{
	while (*(at += strcspn(at, ":")) && at[1] == ':')
		at += 2;
	return at;
}

struct request *request_parse(const char *text, GError **error)
{
	struct request *request = g_new(struct request, 1);
	const char *end = next_colon(text);

	*request =
		(struct request){ g_strdup(text), g_strstrip(g_strndup(text, (size_t)(end - text))),
				  g_ptr_array_new_with_free_func(value_destroy) };

	bool good = *request->glob || set_error(error, "the function's name comes first");

	while (good && *end) {
		struct wanted_value *value = g_new0(struct wanted_value, 1);
		const char *start = end + 1;

		end = next_colon(start);
		value->text = g_strstrip(g_strndup(start, (size_t)(end - start)));
		value->steps = g_array_new(false, false, sizeof(struct path_step));
		g_array_set_clear_func(value->steps, step_deinit);
		g_ptr_array_add(request->values, value);
		good = value_parse(value, error);
	}
	if (!good)
		request_destroy(g_steal_pointer(&request));
	return request;
}
