// Every probe that carries values, once. This is C and C++ alike.
#include <librec.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct opaque;
enum mode {
	MODE_FAST = 2
};

static int evaluated;

static int counted(int value)
{
	evaluated++;
	return value;
}

static void attributes(void)
{
	struct {
		unsigned bits : 3;
	} packed = { 5 };
	char text[8] = "array";
	const char *nothing = NULL;
	bool yes = true;
	rec_span_t outer = span_enter("outer");
	rec_span_t inner = span_enter_at(REC_DEBUG, "inner");

	span_attr(outer, "int", counted(-7));
	span_attr(inner, "unsigned", UINT64_MAX);
	span_attr(inner, "least", INT64_MIN);
	span_attr(inner, "short", (short)-3);
	span_attr(inner, "double", 1.5);
	span_attr(inner, "float", 0.25f);
	span_attr(inner, "bool", yes);
	span_attr(inner, "literal", "a \"b\"\n");
	span_attr(inner, "array", text);
	span_attr(inner, "null", nothing);
	span_attr(inner, "pointer", (struct opaque *)16);
	span_attr(inner, "enum", MODE_FAST);
	span_attr(inner, "bits", packed.bits);
	span_error(inner, "no luck");
	span_color(inner, 0xff8000);
	span_exit(inner);
	span_exit(outer);
}

static void instants(void)
{
	SPAN_SCOPE("instants");

	rec_log(REC_WARN, "plain");
	rec_log(REC_DEBUG, "{} of {}", counted(1), "two");
	rec_log(REC_ERROR, "{}{}{}{}{}{}{}{}", 1, 2, 3, 4, 5, 6, 7, 8);
	rec_counter("depth", counted(3));
	rec_frame("video");
	rec_alloc((void *)64, 100);
	rec_free((void *)64);
	rec_lock_wait("table", (void *)128);
	rec_lock_acquire("table", (void *)128);
	rec_lock_release("table", (void *)128);
}

static void long_strings(void)
{
	static char text[4000];
	rec_span_t span = span_enter("long");

	for (size_t at = 1; at + 2 < sizeof(text); at += 2)
		memcpy(text + at, "\xc3\xa9", 3);
	text[0] = 'x';
	span_attr(span, "text", text);
	rec_log(REC_INFO, "{} {} {} {} {} {} {} {}", text, text, text, text, text, text, text, 9);
	span_exit(span);
}

static void named(void)
{
	struct rec_value value;
	rec_span_t span = span_enter_named("named");

	value.type = REC_STRING;
	value.size = 3;
	value.as.string = "abcdef";
	span_attr_named(span, "key", &value);
	rec_log_named(REC_WARN, "got {}", &value, 1);
	value.type = REC_INT;
	value.as.sint = -2;
	rec_counter_named("key", &value);
	span_exit(span);
}

int main(void)
{
	attributes();
	instants();
	long_strings();
	named();
	printf("%d evaluated, %s\n", evaluated, rec_recording() ? "recording" : "idle");
	return EXIT_SUCCESS;
}
