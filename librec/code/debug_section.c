#define ZSTD_STATIC_LINKING_ONLY // for a context in our own memory
#define ZLIB_CONST
#include "code/debug_section.h"

#include <zlib.h>
#include <zstd.h>

#define COMPRESSED_BY_ZSTD 2 // older headers have no name for it
// zlib's state and its largest window fit.
#define ZLIB_WORKSPACE (128u << 10)

static void *take_from(void *workspace, unsigned count, unsigned size)
{
	struct text piece = cursor_take(workspace, round_up((uint64_t)count * size, 16));

	return piece.size ? (void *)piece.data : NULL;
}

static void keep(void *workspace, void *piece)
{
	(void)workspace, (void)piece;
}

static bool from_zlib(struct text stored, uint8_t *to, size_t size, struct text workspace)
{
	struct cursor left = cursor_of(workspace);
	z_stream stream = { .next_in = (const uint8_t *)stored.data,
			    .avail_in = (unsigned)stored.size,
			    .avail_out = (unsigned)size,
			    .zalloc = take_from,
			    .zfree = keep,
			    .opaque = &left };

	stream.next_out = to;
	return inflateInit(&stream) == Z_OK && inflate(&stream, Z_FINISH) == Z_STREAM_END &&
	       stream.total_out == size;
}

static bool from_zstd(struct text stored, uint8_t *to, size_t size, struct text workspace)
{
	ZSTD_DCtx *context = ZSTD_initStaticDCtx((void *)workspace.data, workspace.size);

	return context && ZSTD_decompressDCtx(context, to, size, stored.data, stored.size) == size;
}

struct text debug_section(const struct elf_file *elf, const char *name, struct buffer *room)
{
	Elf64_Chdr head;
	struct text stored = elf_file_compressed_section(elf, name, &head);

	if (!stored.size)
		return elf_file_section(elf, name, NULL);

	size_t size = max_u64(ZLIB_WORKSPACE, ZSTD_estimateDCtxSize());
	struct text workspace = { pages_alloc(size), size };
	bool is_zstd = head.ch_type == COMPRESSED_BY_ZSTD;

	if (workspace.data && head.ch_size <= UINT32_MAX && buffer_reserve(room, head.ch_size) &&
	    (is_zstd ? from_zstd : from_zlib)(stored, room->data, head.ch_size, workspace))
		room->size = head.ch_size;
	pages_free((void *)workspace.data, size);
	return buffer_text(room);
}
