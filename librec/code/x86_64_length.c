#include "code/x86_64_length.h"

// Decoding that starts inside an instruction falls into step within a few.
#define RUN_UP 64

// What follows each opcode, in rows of 16:
//   . nothing    m ModRM    b a byte    z 2 or 4 bytes    B, Z ModRM and then b or z
//   w 2 bytes    3 3 bytes  d 4 bytes   a an address      v 2, 4 or 8 bytes
//   t ModRM, and b or z if it is `test`    p an opcode    e an opcode of another map
static const char forms[2][257] = {
	"mmmmbz..mmmmbz.emmmmbz..mmmmbz..mmmmbzp.mmmmbzp.mmmmbzp.mmmmbzp."
	"pppppppppppppppp..................emppppzZbB....bbbbbbbbbbbbbbbb"
	"BZ.Bmmmmmmmmmmmm................aaaa....bz......bbbbbbbbvvvvvvvv"
	"BBw.eeBZ3.w..b..mmmm....mmmmmmmmbbbbbbbbdd.b....p.pp..tt......mm",
	// After 0x0f.
	"mmmm.........m.Bmmmmmmmmmmmmmmmmbbbb....mmmmmmmm................"
	"mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmBBBBmmm.mmmmmmmm"
	"ddddddddddddddddmmmmmmmmmmmmmmmm...mBmmm...mBmmmmmmmmmmmmmBmmmmm"
	"mmBmBBBm........mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm",
};

static uint8_t byte_at(struct text code, size_t at)
{
	return at < code.size ? (uint8_t)code.data[at] : 0;
}

// Moves @at past an opcode that begins with 0x0f, or with a VEX or EVEX prefix. Return: its form.
static char escaped_form(struct text code, size_t *at)
{
	uint8_t first = byte_at(code, *at), second = byte_at(code, *at + 1);
	int map;

	if (first == 0x0f) {
		map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
		*at += map == 1 ? 2 : 3;
	} else {
		map = first == 0xc5 ? 1 : second & 7;
		*at += first == 0xc5 ? 3 : first == 0xc4 ? 4 : 5;
	}
	if (map == 1)
		return forms[1][byte_at(code, *at - 1)];
	return (char)(map == 3 ? 'B' : 'm');
}

// With the SIB byte and the displacement that it asks for.
static size_t modrm_size(struct text code, size_t at)
{
	uint8_t modrm = byte_at(code, at), mode = modrm >> 6;
	bool has_sib = mode != 3 && (modrm & 7) == 4;
	uint8_t base = byte_at(code, at + has_sib) & 7;

	return 1 + has_sib + (mode == 1 ? 1 : mode == 2 || (!mode && base == 5) ? 4 : 0);
}

size_t x86_length(struct text code)
{
	size_t at = 0, word = 4, address = 8;
	bool is_wide = false;
	uint8_t op;

	for (; forms[0][op = byte_at(code, at)] == 'p'; at++) {
		is_wide = (op & 0xf8) == 0x48;
		word = op == 0x66 ? 2 : word;
		address = op == 0x67 ? 4 : address;
	}

	char form = forms[0][op];

	word = is_wide ? 4 : word;
	if (form == 'e')
		form = escaped_form(code, &at);
	else
		at++;
	if (form == 't')
		form = (char)(byte_at(code, at) & 0x30 ? 'm' : op == 0xf6 ? 'B' : 'Z');
	if (form == 'm' || form == 'B' || form == 'Z')
		at += modrm_size(code, at);
	switch (form) {
	case 'b':
	case 'B':
		return at + 1;
	case 'w':
		return at + 2;
	case '3':
		return at + 3;
	case 'd':
		return at + 4;
	case 'a':
		return at + address;
	case 'v':
		return at + (is_wide ? 8 : word);
	case 'z':
	case 'Z':
		return at + word;
	default:
		return at;
	}
}

static bool leads_to(struct text code, size_t at, size_t offset)
{
	while (at < offset)
		at += x86_length((struct text){ code.data + at, code.size - at });
	return at == offset;
}

bool x86_is_boundary(struct text code, size_t known, size_t offset)
{
	for (size_t run_up = RUN_UP; run_up <= 16 * RUN_UP; run_up *= 4)
		if (leads_to(code, offset - min_u64(run_up, offset - known), offset))
			return true;
	return false;
}
