#include "common/config/settings.h"

#include <criterion/criterion.h>

#include "common/base/crc.h"
#include "common/output/path.h"

Test(settings, sizes_take_any_usual_spelling)
{
	static const char *const forms[] = { "64m",      "64M",    "64MB",    "64MiB",
					     " 64 mib ", "65536k", "0.0625G", "67108864" };
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		cr_assert(parse_size(forms[i], &bytes), "%s", forms[i]);
		cr_assert_eq(bytes, 64 << 20, "%s", forms[i]);
	}
}

Test(settings, bad_sizes_are_refused)
{
	static const char *const forms[] = { "",      "M",   "-1M",  "1,5M",
					     "1.2.3", "64X", "64M!", "99999999999999999999G" };
	uint64_t bytes;

	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		cr_assert_not(parse_size(forms[i], &bytes), "%s", forms[i]);
}

Test(settings, durations_need_a_unit)
{
	uint64_t ns;

	cr_assert(parse_duration("1.5 ms", &ns) && ns == 1500000);
	cr_assert(parse_duration("2\xc2\xb5s", &ns) && ns == 2000);
	cr_assert(parse_duration("30d", &ns) && ns == 30 * 86400000000000);
	cr_assert(parse_duration("0", &ns) && ns == 0);
	cr_assert_not(parse_duration("10", &ns));
}

Test(target, passes_through_the_environment_for_the_same_output_only)
{
	struct output_path first, second;
	char text[OUTPUT_PATH_TEXT_MAX];

	cr_assert_eq(output_path_init(&first, "/no:where/a-%p-100%%.rtrace", 42), 0);
	cr_assert_str_eq(first.path, "/no:where/a-42-100%.rtrace");
	output_path_format(&first, text);
	cr_assert(output_path_parse(&second, text, "/no:where/a-%p-100%%.rtrace"));
	cr_assert_eq(second.run, first.run);
	cr_assert_str_eq(second.path, first.path);
	cr_assert_not(output_path_parse(&second, text, "other.rtrace"));
}

Test(target, knows_descendants_by_their_names)
{
	cr_assert(output_path_names_descendant("a.rtrace", "a.12.rtrace"));
	cr_assert(output_path_names_descendant("a", "a.12-2.rtrace"));
	cr_assert_not(output_path_names_descendant("a.rtrace", "a.rtrace"));
	cr_assert_not(output_path_names_descendant("a.rtrace", "ab.12.rtrace"));
	cr_assert_not(output_path_names_descendant("a.rtrace", "a.12.txt"));
}

Test(crc, gives_the_standard_check_value)
{
	cr_assert_eq(crc_of(text_of("123456789")), 0xcbf43926);
}
