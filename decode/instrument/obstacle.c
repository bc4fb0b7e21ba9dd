#include "instrument/obstacle.h"

#include <glib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "common/elf/symtab.h"
#include "instrument/choice.h"

#define SCRIPT_DEPTH_MAX 4

// @words, and then what the user can do without instrumenting.
static const char *or_else(const char *words)
{
	g_autofree char *flags = choice_patching_flags();
	g_autofree char *text =
		flags ? g_strconcat(words, "record without ", flags, ", which no rebuild replaces",
				    NULL)
		      : g_strconcat(words, "build it with `rectrace cc` instead", NULL);

	return g_intern_string(text);
}

const char *obstacle_of_patch_off(void)
{
	return or_else("instrumenting writes to its code, which REC_PATCH=off forbids; "
		       "turn that on, or ");
}

const char *obstacle_of_system(void)
{
#ifdef __x86_64__
	size_t size = (size_t)getpagesize();
	void *page = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	bool may_write_code = !mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC);

	munmap(page, size);
	return may_write_code ? NULL
			      : or_else("the system forbids writing to code here, as systemd's "
					"MemoryDenyWriteExecute and SELinux can; lift that, or ");
#else
	return or_else("that works only on x86-64; ");
#endif
}

static struct text interpreter_of(const struct elf_file *elf)
{
	Elf64_Phdr segment;

	for (size_t i = 0; table_get(elf->segments, i, &segment, sizeof(segment)); i++)
		if (segment.p_type == PT_INTERP)
			return text_slice(elf->bytes, segment.p_offset, segment.p_filesz);
	return (struct text){ 0 };
}

static bool holds(struct text text, const char *word)
{
	return text.size && memmem(text.data, text.size, word, strlen(word));
}

static bool defines(const struct elf_file *elf, const char *function)
{
	struct symtab symtab;

	if (!holds(elf_file_section(elf, ".strtab", NULL), function) &&
	    !holds(elf_file_section(elf, ".dynstr", NULL), function))
		return false;
	symtab_init(&symtab, elf);

	bool found = symtab_find_global(&symtab, text_of(function));

	symtab_deinit(&symtab);
	return found;
}

static const char *obstacle_of_elf(struct text bytes)
{
	struct elf_file elf;
	Elf64_Ehdr head;

	if (!elf_file_init(&elf, bytes) || !table_get(bytes, 0, &head, sizeof(head)) ||
	    head.e_machine != EM_X86_64)
		return or_else("it is not a 64-bit program for x86-64; for arm64 and riscv64, ");

	struct text interpreter = interpreter_of(&elf);
	struct text imports = elf_file_section(&elf, ".dynstr", NULL);

	if (elf_file_section(&elf, ".go.buildinfo", NULL).size ||
	    elf_file_section(&elf, ".note.go.buildid", NULL).size)
		return "it is a Go program, whose runtime moves its stacks; use `go tool trace`";
	// The loader has none either, and may be given a program to run.
	if (!interpreter.size && !holds(imports, "_dl_debug_state"))
		return or_else(
			"it is linked statically, so no library can be loaded into it; link it "
			"dynamically, or ");
	if (interpreter.size && !holds(interpreter, "ld-linux"))
		return "it does not use glibc, which librec needs; build it against glibc";
	if (holds(imports, "libasan.so") || holds(imports, "libtsan.so") ||
	    defines(&elf, "__asan_init") || defines(&elf, "__tsan_init") ||
	    defines(&elf, "__msan_init"))
		return or_else("it is built with a sanitizer, which must start before all else; "
			       "leave that out, or ");
	if (defines(&elf, "rec_module_open_"))
		return "it has a copy of librec of its own, from librec.a; link it with librec.so";
	return NULL;
}

// The loader preloads nothing into such a program.
static bool gains_rights(const char *path)
{
	struct stat status;

	return !stat(path, &status) &&
	       ((status.st_mode & S_ISUID && status.st_uid != getuid()) ||
		(status.st_mode & S_ISGID && status.st_mode & S_IXGRP &&
		 status.st_gid != getgid()) ||
		(getuid() && getxattr(path, "security.capability", NULL, 0) > 0));
}

const char *obstacle_of_program(const char *path)
{
	g_autofree char *next = g_strdup(path);

	for (int depth = 0; depth <= SCRIPT_DEPTH_MAX; depth++) {
		g_autoptr(GMappedFile) file = g_mapped_file_new(next, false, NULL);

		if (gains_rights(next))
			return "it is set-user-id or set-group-id, or has capabilities, so the "
			       "loader adds no library to it; run a plain copy of it, with the "
			       "rights it needs";
		if (!file)
			return access(next, F_OK)
				       ? NULL
				       : "its file cannot be read; give it read permission";

		struct text bytes = { g_mapped_file_get_contents(file),
				      g_mapped_file_get_length(file) };

		if (text_equal(text_slice(bytes, 0, SELFMAG), text_of(ELFMAG)))
			return obstacle_of_elf(bytes);
		if (!text_equal(text_slice(bytes, 0, 2), text_of("#!")))
			break;
		g_free(next);
		next = g_strchug(g_strndup(bytes.data + 2, MIN(bytes.size - 2, PATH_MAX)));
		next[strcspn(next, " \t\n")] = '\0';
	}
	return NULL;
}
