#include "base/sentences.h"

void sentences_vadd(GPtrArray *sentences, const char *format, va_list arguments)
{
	char *text = g_strdup_vprintf(format, arguments);

	if (g_ptr_array_find_with_equal_func(sentences, text, g_str_equal, NULL))
		g_free(text);
	else
		g_ptr_array_add(sentences, text);
}

void sentences_add(GPtrArray *sentences, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	sentences_vadd(sentences, format, arguments);
	va_end(arguments);
}
