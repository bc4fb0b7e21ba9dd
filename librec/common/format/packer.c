#define ZSTD_STATIC_LINKING_ONLY // for a context in our own memory
#include "common/format/packer.h"

#define LEVEL 1
#define ALWAYS_HUFFMAN 1 // its name differs between versions of zstd
#define WORTH_PACKING 48

bool packer_init(struct packer *packer)
{
	packer->workspace_size = ZSTD_estimateCCtxSize(LEVEL);
	packer->workspace = pages_alloc(packer->workspace_size);
	packer->context = packer->workspace
				  ? ZSTD_initStaticCCtx(packer->workspace, packer->workspace_size)
				  : NULL;
	return packer->context;
}

void packer_deinit(struct packer *packer)
{
	pages_free(packer->workspace, packer->workspace_size);
	*packer = (struct packer){ 0 };
}

// The fastest level skips nearly all repeats, but must be told to keep its Huffman coder.
static size_t compress(ZSTD_CCtx *context, void *to, size_t room, struct text bytes,
		       enum packing packing)
{
	ZSTD_CCtx_reset(context, ZSTD_reset_session_and_parameters);
	ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
			       packing == PACK_BYTES ? ZSTD_minCLevel() : LEVEL);
	ZSTD_CCtx_setParameter(context, ZSTD_c_literalCompressionMode, ALWAYS_HUFFMAN);
	return ZSTD_compress2(context, to, room, bytes.data, bytes.size);
}

size_t packer_put(struct packer *packer, struct buffer *out, struct text bytes,
		  enum packing packing)
{
	size_t room = ZSTD_compressBound(bytes.size);
	uint8_t *to = bytes.size >= WORTH_PACKING ? buffer_reserve(out, room) : NULL;

	if (to) {
		size_t size = compress(packer->context, to, room, bytes, packing);

		if (!ZSTD_isError(size) && size < bytes.size) {
			out->size += size;
			return size;
		}
	}
	buffer_put(out, bytes.data, bytes.size);
	return bytes.size;
}

bool unpack(ZSTD_DCtx *context, struct text stored, void *to, size_t size)
{
	if (stored.size != size)
		return ZSTD_decompressDCtx(context, to, size, stored.data, stored.size) == size;
	if (size)
		memcpy(to, stored.data, size);
	return true;
}
