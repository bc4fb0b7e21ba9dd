#include "common/elf/mangling_grammar.h"

#define RULES(...) ((const struct mangling_rule[]){ __VA_ARGS__, { 0 } })
#define PARAMETER_DECLARATIONS "Ty Tk Tn Tt Tp"

// clang-format off
const struct mangling_rule *const mangling_grammar[128] = {
	// What follows _Z.
	['e'] = RULES({ "Tc", "@ooe" }, { "TW TH GV", "@n" }, { "TV TT TI TS", "@t" },
		      { "GTt GTn", "@e" }, { "T", "@oe" }, { "", "np" }),
	// A thunk's offset.
	['o'] = RULES({ "h", "y" }, { "v", "yy" }),
	// A function's result and parameters, and its requires-clause.
	['p'] = RULES({ "E .", "" }, { "Q", "[@x]" }, { "Ua9enable_ifI", "@ap" }, { "?", "tp" },
		      { "", "" }),

	// A name.
	['n'] = RULES({ "N", "@Q{b.E" }, { "Z", "@eEl" }, { "St", "(@uT." }, { "S", "sA" },
		      { "", "(uT." }),
	// The qualifiers of a method. H says that its first parameter is `this`.
	['Q'] = RULES({ "r V K R O", "@Q" }, { "H", "[@]Q" }, { "", "" }),
	// The first component of a nested name, a later one, and what follows one.
	['b'] = RULES({ "St", "@um" }, { "S", "sc" }, { "T", "Ym" }, { "Dt DT", "@xEm" }, { "", "um" }),
	['c'] = RULES({ "E", "" }, { "I", "Am" }, { "M", "@c" }, { "", "um" }),
	['m'] = RULES({ "E", "" }, { "", "+c" }),
	// The name inside a function, and the number that tells it from others.
	['l'] = RULES({ "s", "@z" }, { "d_ d#", "yn" }, { "", "nz" }),
	['z'] = RULES({ "__#", "@y" }, { "_#", "@" }, { "", "" }),
	// An unqualified name, and its ABI tags. F begins a friend that has a constraint.
	['u'] = RULES({ "#", "ig" }, { "L", "@izg" }, { "F", "[@]u" }, { "CI# cv", "@tg" },
		      { "Ut", "yg" }, { "Ul", "@Lyg" }, { "li v#", "@ig" }, 
		      { "C# D# a? c? d? e? g? i? l? m? n? o? p? q? r? s?", "@g" }),
	['g'] = RULES({ "B", "@ig" }, { "", "" }),
	// A substitution.
	['s'] = RULES({ "Sa Sb Ss Si So Sd", "@" }, { "S", "$" }),

	// A type.
	['t'] = RULES({ "# St", "(n)" }, { "N", "@{b)E" }, { "Sa Sb Ss Si So Sd", "(@I" }, { "S", "%" },
		      { "P R O C G Dp", "(@t)" }, { "r V K", "(q)" }, { "Ts Tu Te", "(@n)" },
		      { "T", "(YT)" }, { "F Do DO Dw Dx", "(f)" }, { "A Dv", "(@dt)" },
		      { "M", "(@tt)" }, { "Z Ul Ut", "(n)" }, { "Dt DT", "(@xE)" },
		      { "DF##_ DF##x DF##b DF###_ DF###x", "@" }, { "DB DU", "@d" },
		      { "Dk", "@[n]", "Da" }, { "DK", "@[n]", "Dc" }, { "U", "(@iAt)" },
		      { "u", "(@iA)" }, { "D? a b c d e f g h i j l m n o s t v w x y z", "@" }),
	// Qualifiers, and their type. With a function type they make one substitution, not two.
	['q'] = RULES({ "r V K", "@q" }, { "F Do DO Dw Dx", "f" }, { "", "t" }),
	['f'] = RULES({ "Do Dx", "@f" }, { "DO", "@xEf" }, { "Dw", "@Lf" }, { "FY F", "@L" }),
	// A dimension.
	['d'] = RULES({ "# _", "y" }, { "", "xy" }),
	// A template parameter.
	['Y'] = RULES({ "TL", "yy" }, { "T", "y" }),
	// The parameters of a function type, a lambda or a template.
	['L'] = RULES({ "E RE OE", "@" }, { PARAMETER_DECLARATIONS, "DL" }, { "Q", "[@x]L" },
		      { "", "tL" }),
	['D'] = RULES({ "Ty", "@" }, { "Tk", "@[n]", "Ty" }, { "Tn", "@t" }, { "Tt", "@L" },
		      { "Tp", "@D" }),

	// Template arguments, if any: plain, after a name that they make a substitution, and after
	// an abbreviation.
	['A'] = RULES({ "I", "@a" }, { "", "" }),
	['T'] = RULES({ "I", "+@a" }, { "", "" }),
	['I'] = RULES({ "I", "@a)" }, { "", "." }),
	['a'] = RULES({ "E", "@" }, { "Q", "[@x]a" }, { PARAMETER_DECLARATIONS, "[D]a" },
		      { "X", "@xEa" }, { "J I", "@aa" }, { "L", "xa" }, { "", "ta" }),

	// An expression. Any other two letters are a binary operator.
	['x'] = RULES({ "L_Z LZ", "@eE" }, { "L", "@tv" }, { "T", "YA" }, { "fpT tr", "@" },
		      { "fp fL#", "y" }, { "srN", "@tjB" }, { "sr>", "@J" }, { "sr", "@tB" },
		      { "# on dn", "B" }, { "cl il", "@X" }, { "tl", "@tX" }, { "cv", "@tC" },
		      { "nw na", "@WtN" }, { "dc sc cc rc", "@tx" }, { "ti st at", "@t" },
		      { "pp_ mm_ pp mm gs sZ sp tw te sz az nx dl da aw ps ng ad de co nt", "@x" },
		      { "fl?? fr??", "@x" }, { "fL?? fR??", "@xx" }, { "qu dX", "@xxx" },
		      { "sP", "@a" }, { "so mc", "@txv" }, { "rq", "@R" }, { "rQ", "@PR" },
		      { "u", "@ia" }, { "??", "@xx" }),
	// Expressions up to an E, and up to a _; types up to a _.
	['X'] = RULES({ "E", "@" }, { "", "xX" }),
	['W'] = RULES({ "_", "@" }, { "", "xW" }),
	['P'] = RULES({ "_", "@" }, { "", "tP" }),
	// What is converted, and what a new object is made of.
	['C'] = RULES({ "_", "@X" }, { "", "x" }),
	['N'] = RULES({ "E", "@" }, { "pi", "@X" }, { "", "x" }),
	// The qualifiers of a dependent name, and its end. GCC may write no E between them.
	['j'] = RULES({ "E", "@" }, { "", "iAj" }),
	['J'] = RULES({ "E# Eon Edn", "EB" }, { "#", "iAJ" }, { "", "" }),
	['B'] = RULES({ "dn>", "@iA" }, { "dn", "@t" }, { "on", "@uA" }, { "", "uA" }),
	// The requirements of a requires-expression.
	['R'] = RULES({ "E", "@" }, { "X Q", "@xR" }, { "N", "@R" }, { "R", "@nR" }, { "T", "@tR" }),
};
// clang-format on
