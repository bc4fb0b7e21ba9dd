// zstd with all its memory taken up front, so that compressing never calls malloc.
#pragma once

#include <zstd.h>

#include "common/base/bytes.h"

enum packing {
	PACK_REPEATS, // and then bytes
	PACK_BYTES,   // by their frequencies alone
};

struct packer {
	ZSTD_CCtx *context;
	void *workspace;
	size_t workspace_size;
};

bool packer_init(struct packer *packer);
void packer_deinit(struct packer *packer);

// Appends @bytes as one zstd frame, or as they are unless that is smaller. Returns the size added.
size_t packer_put(struct packer *packer, struct buffer *out, struct text bytes,
		  enum packing packing);

// The reverse: fills @to with exactly @size bytes.
bool unpack(ZSTD_DCtx *context, struct text stored, void *to, size_t size);
