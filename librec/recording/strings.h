// Outside a guard the library may call no function that the program can replace with a traced one
// of its own: the trace would show calls that the program never made. So every file above common/
// begins with this one, which also redirects the calls that the compiler makes up.
#pragma once
// Else clang-tidy would call the declarations of <string.h> redundant.
#pragma GCC system_header

#ifndef __ASSEMBLER__
#define OWN(name) __asm__("own_" #name)

void *memcpy(void *to, const void *from, __SIZE_TYPE__ size) OWN(memcpy);
void *memmove(void *to, const void *from, __SIZE_TYPE__ size) OWN(memmove);
void *memset(void *to, int byte, __SIZE_TYPE__ size) OWN(memset);
int memcmp(const void *a, const void *b, __SIZE_TYPE__ size) OWN(memcmp);
__SIZE_TYPE__ strlen(const char *string) OWN(strlen);
__SIZE_TYPE__ strnlen(const char *string, __SIZE_TYPE__ most) OWN(strnlen);
#undef OWN

// Clang ignores those names in the calls that it makes up, so the assembler must redirect them.
#ifdef __clang__
__asm__(".set memcpy, own_memcpy\n"
	".set memmove, own_memmove\n"
	".set memset, own_memset\n"
	".set bcmp, own_memcmp\n");
#endif
#endif
