#include "base/sentences.h"

#define SENTENCES_MAX 200

void sentences_take(GPtrArray *sentences, char *text)
{
	if (sentences->len > SENTENCES_MAX ||
	    g_ptr_array_find_with_equal_func(sentences, text, g_str_equal, NULL)) {
		g_free(text);
	} else if (sentences->len == SENTENCES_MAX) {
		g_ptr_array_add(sentences, g_strdup("there are more like these"));
		g_free(text);
	} else {
		g_ptr_array_add(sentences, text);
	}
}
