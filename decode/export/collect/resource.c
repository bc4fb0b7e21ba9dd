#include "export/collect/resource.h"

#include "cli/version.h"
#include "export/collect/spans.h"
#include "export/collect/variables.h"

void resource_init(struct resource *resource)
{
	resource->given = variable_pairs("OTEL_RESOURCE_ATTRIBUTES");
}

void resource_deinit(struct resource *resource)
{
	g_ptr_array_unref(resource->given);
}

void resource_list(const struct resource *resource, const struct trace *trace, GArray *list)
{
	static const char service[] = "service.name";
	const char *program = file_name(trace->info.command.data);
	char **pairs = (char **)resource->given->pdata;

	// Of two values for one key, the first that is offered wins.
	g_array_set_size(list, 0);
	attributes_offer_text(list, service, variable_text("OTEL_SERVICE_NAME"));
	for (unsigned i = resource->given->len; i; i -= 2)
		if (!strcmp(pairs[i - 2], service))
			attributes_offer_text(list, service, pairs[i - 1]);
	attributes_offer_text(list, service, *program ? program : "unknown_service");
	for (unsigned i = resource->given->len; i; i -= 2)
		attributes_offer_text(list, pairs[i - 2], pairs[i - 1]);
	attributes_offer_text(list, "host.name", trace->info.host.data);
	attributes_offer(list, "process.pid", value_uint(trace->info.pid));
	attributes_offer_text(list, "process.executable.name", program);
	attributes_offer_text(list, "telemetry.sdk.name", "librec");
	attributes_offer_text(list, "telemetry.sdk.version", RECTRACE_VERSION);
}
