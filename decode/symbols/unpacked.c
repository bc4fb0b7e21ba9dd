#include "symbols/unpacked.h"

#include <glib.h>
#include <sys/mman.h>
#include <zstd.h>

#include "common/base/file.h"

#define COMPRESS_ZSTD 2 // ELFCOMPRESS_ZSTD, which glibc has from 2.37
#define SECTION_ALIGN 16

// Return: the zstd frames of @section, or an empty text.
static struct text frames_of(const struct elf_file *elf, const Elf64_Shdr *section)
{
	struct text bytes = text_slice(elf->bytes, section->sh_offset, section->sh_size);
	Elf64_Chdr head;

	if (!(section->sh_flags & SHF_COMPRESSED) || !table_get(bytes, 0, &head, sizeof(head)) ||
	    head.ch_type != COMPRESS_ZSTD)
		return (struct text){ 0 };
	return text_slice(bytes, sizeof(head), bytes.size - sizeof(head));
}

static bool write_unpacked(int fd, struct text frames)
{
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	ZSTD_inBuffer in = { frames.data, frames.size };
	char bytes[1 << 16];
	bool ok = zstd;

	for (bool more = true; ok && more;) {
		ZSTD_outBuffer out = { bytes, sizeof(bytes) };
		size_t left = ZSTD_decompressStream(zstd, &out, &in);

		ok = !ZSTD_isError(left) && !file_write(fd, (struct text){ bytes, out.pos });
		more = in.pos < in.size || (left && out.pos == out.size);
	}
	ZSTD_freeDCtx(zstd);
	return ok;
}

// Appends the contents of @section to @fd, and points its header, at @header_at, to them.
static bool unpack_section(int fd, Elf64_Shdr section, off_t header_at, struct text frames)
{
	section.sh_offset = round_up((uint64_t)lseek(fd, 0, SEEK_END), SECTION_ALIGN);
	if (lseek(fd, (off_t)section.sh_offset, SEEK_SET) < 0 || !write_unpacked(fd, frames))
		return false;
	section.sh_size = (uint64_t)lseek(fd, 0, SEEK_CUR) - section.sh_offset;
	section.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
	return pwrite(fd, &section, sizeof(section), header_at) == sizeof(section);
}

int elf_open_unpacked(const struct elf_file *elf)
{
	Elf64_Shdr section;
	bool ok = true;
	int fd = -1;

	for (size_t i = 0; ok && table_get(elf->sections, i, &section, sizeof(section)); i++) {
		struct text frames = frames_of(elf, &section);
		const char *header = elf->sections.data + i * sizeof(section);

		if (frames.size && fd < 0)
			ok = (fd = memfd_create("unpacked", MFD_CLOEXEC)) >= 0 &&
			     !file_write(fd, elf->bytes);
		if (frames.size)
			ok = ok && unpack_section(fd, section, header - elf->bytes.data, frames);
	}
	if (!ok)
		fd_cleanup(&fd);
	return ok ? fd : -1;
}
