#include "manual/manual.h"
#include "render/message.h"

int main(int argc, char **argv)
{
	g_autoptr(out_t) out = out_open(NULL);
	g_autofree char *script = NULL;

	if (argc == 2 && !strcmp(argv[1], "man")) {
		put_man_page(out);
		return STATUS_DONE;
	}
	if (argc != 3 || strcmp(argv[1], "completion") != 0)
		fail("usage: rectrace-manual man | completion SCRIPT");
	if (!g_file_get_contents(argv[2], &script, NULL, NULL))
		fail("cannot read %s", argv[2]);
	out_string(out, script);
	put_completion_table(out);
	return STATUS_DONE;
}
