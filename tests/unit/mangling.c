#include <criterion/criterion.h>
#include <glib.h>

#include "common/base/file.h"
#include "common/elf/mangling.h"
#include "policy/demangle.h"
#include "policy/demangle_full.h"
#include "symbols/demangle.h"

// The symbols are Clang 19's. Each has its short name, and its full one.
static const char *const names[][3] = {
	{ "_ZN2ns5twiceITkSt8integraliEET_S1_", "ns::twice", "int ns::twice<int>(int)" },
	{ "_ZN2ns4halfIdQsr3stdE14floating_pointIT_EEES1_S1_", "ns::half",
	  "double ns::half<double>(double)" },
	{ "_ZN2ns5thirdIiEET_S1_QgtstS1_Li1E.cold", "ns::third",
	  "int ns::third<int>(int) [clone .cold]" },
	{ "_ZN2ns3numITnDaLi3EEEiv", "ns::num", "int ns::num<3>()" },
	{ "_ZNH2ns1S4selfERS0_", "ns::S::self", "ns::S::self(ns::S&)" },
	{ "_ZN2ns3BoxIiEF3palES1_QgtstT_Li1E", "ns::Box::pal", "ns::Box<int>::pal(ns::Box<int>)" },
	{ "_ZN2ns3BoxIiEC2ITkSt7same_asIT_EiEES4_", "ns::Box::Box", "ns::Box<int>::Box<int>(int)" },
	{ "_ZN2ns4packITpTkSt8integralJiiEEEiDpT_", "ns::pack",
	  "int ns::pack<int, int>(int, int)" },
	{ "_ZN2ns2ttITtTpTyESt6vectorJiSaIiEEEEiv", "ns::tt",
	  "int ns::tt<std::vector, int, std::allocator<int> >()" },
	{ "_ZZN2ns6sfinaeIiTnNSt9enable_ifIXgtstT_Li1EEiE4typeELi0EEEiS2_ENKUlS2_E_clIiEEDaS2_",
	  "ns::sfinae::{lambda#1}::operator()",
	  "auto ns::sfinae<int, 0>(int)::{lambda(auto:1)#1}::operator()<int>(int) const" },
	{ "_ZZN2ns3reqIiEEiT_QrQS1__XplfL0p_Li1EXfL0p_RSt7same_asIRS1_ETSt6vectorIS1_SaIS1_"
	  "EEQgtstS1_"
	  "Li1EEEN1L2inEv",
	  "ns::req::L::in", "ns::req<int>(int)::L::in()" },
	// These refer back to what is left out, and to what follows it.
	{ "_ZN2ns4takeITkNS_4LikeINS_3KeyEEEiEEvT_S2_PS2_PS3_", "ns::take",
	  "void ns::take<int>(int, ns::Key, ns::Key*, int*)" },
	{ "_ZN2ns4wrapITkNS_4LikeINS_3BoxIcEEEEiEEvT_NS2_IlEEPS5_PNS3_2InEPS3_", "ns::wrap",
	  "void ns::wrap<int>(int, ns::Box<long>, ns::Box<long>*, ns::Box<char>::In*, "
	  "ns::Box<char>*)" },
	{ "_ZNKSt9formatterIDF32_cE6formatEv", "std::formatter::format", NULL },
};

Test(mangling, filters_and_commands_give_the_same_names)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_BUFFER struct buffer brief = { 0 };
		AUTO_BUFFER struct buffer full = { 0 };
		const char *symbol = names[i][0];

		cr_assert(demangle_short(&brief, text_of(symbol)), "%s", symbol);
		cr_assert(text_equal(buffer_text(&brief), text_of(names[i][1])), "%s", symbol);
		if (!names[i][2])
			continue;

		g_autofree char *shown = demangle_to_full(symbol);

		cr_assert_str_eq(shown, names[i][2]);
		cr_assert(demangle_full(&full, text_of(symbol)), "%s", symbol);
		cr_assert(text_equal(buffer_text(&full), text_of(shown)), "%s", symbol);
	}
}

Test(mangling, a_constrained_constructor_is_one)
{
	cr_assert(demangle_variant("_ZN2ns3BoxIiEC2ITkSt7same_asIT_EiEES4_"));
}

static bool stays(const char *symbol)
{
	AUTO_BUFFER struct buffer room = { 0 };

	return mangling_simplify(text_of(symbol), &room).data == symbol;
}

Test(mangling, what_is_plain_or_cannot_be_followed_stays)
{
	g_autofree char *pointers = g_strnfill(5000, 'P');
	g_autofree char *deep = g_strconcat("_Z1fITnDaLi3EEv", pointers, "i", NULL);

	cr_assert(stays("main") && stays("") && stays("_Z") && stays("_ZN2ns3BoxIiE3getEv"));
	cr_assert(stays("_Z1fITnDaLi3E") && stays("_Z1fITnDaLi3EEvS9_") && stays(deep));
}
