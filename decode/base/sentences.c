#include "base/sentences.h"

void sentences_take(GPtrArray *sentences, char *text)
{
	if (g_ptr_array_find_with_equal_func(sentences, text, g_str_equal, NULL))
		g_free(text);
	else
		g_ptr_array_add(sentences, text);
}
