#include "doctor/finding.h"

#include "base/sentences.h"

static void finding_destroy(void *data)
{
	struct finding *finding = data;

	g_free(finding->text);
	g_free(finding->remedy);
	g_free(finding);
}

GPtrArray *findings_create(void)
{
	return g_ptr_array_new_with_free_func(finding_destroy);
}

struct finding *findings_add(GPtrArray *findings, const char *check, const char *format, ...)
{
	struct finding *finding = g_new0(struct finding, 1);

	finding->check = check;
	finding->text = FORMATTED(format);
	g_ptr_array_add(findings, finding);
	return finding;
}

void finding_advise(struct finding *finding, const char *format, ...)
{
	finding->remedy = FORMATTED(format);
}
