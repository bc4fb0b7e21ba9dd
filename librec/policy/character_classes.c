// libiberty's demangler for Rust looks letters and digits up in this table. Its own is in a file
// that, unlike the demanglers, may not be linked into just any program.
#include LIBIBERTY_CTYPE_H

// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): libiberty's name
__attribute__((weak)) const unsigned short _sch_istable[256] = {
	['0' ... '9'] = _sch_isdigit,
	['A' ... 'Z'] = _sch_isupper,
	['a' ... 'z'] = _sch_islower,
};
