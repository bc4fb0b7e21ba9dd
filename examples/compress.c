// Compresses every file under a folder with zstd, on four threads, and checks that each comes back
// the same. It writes nothing: the result is the size that the files would have.
//
//	rectrace record -- compress /usr/include
//	rectrace tree
#include <errno.h>
#include <fts.h>
#include <librec.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define WORKERS 4
#define LEVEL 6
#define BLOCK_SIZE (128 << 10)

struct worker {
	pthread_t thread;
	ZSTD_CCtx *compressor;
	ZSTD_DCtx *decompressor;
	char plain[BLOCK_SIZE], packed[ZSTD_COMPRESSBOUND(BLOCK_SIZE)], unpacked[BLOCK_SIZE];
};

static FTS *walk;
static pthread_mutex_t walk_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_size_t files, bytes_in, bytes_out, failures;

static void fail(const char *path, const char *cause)
{
	fprintf(stderr, "compress: %s: %s\n", path, cause);
	failures++;
}

// The path of a file that no worker has had, to be freed; or NULL.
static char *next_file(void)
{
	SPAN_SCOPE("next_file");
	rec_span_t waiting = span_enter("wait_for_lock");
	FTSENT *entry;

	pthread_mutex_lock(&walk_lock);
	span_exit(waiting);
	while ((entry = fts_read(walk)) && entry->fts_info != FTS_F)
		if (entry->fts_errno)
			fail(entry->fts_path, strerror(entry->fts_errno));

	char *path = entry ? strdup(entry->fts_path) : NULL;

	pthread_mutex_unlock(&walk_lock);
	return path;
}

static FILE *open_file(const char *path)
{
	SPAN_SCOPE("open");

	return fopen(path, "rb");
}

static size_t read_block(struct worker *worker, FILE *file)
{
	SPAN_SCOPE("read");

	return fread(worker->plain, 1, BLOCK_SIZE, file);
}

static bool verify(struct worker *worker, size_t size, size_t packed_size)
{
	SPAN_SCOPE("verify");
	rec_span_t span = span_enter("zstd_decompress");
	size_t unpacked_size = ZSTD_decompressDCtx(worker->decompressor, worker->unpacked,
						   BLOCK_SIZE, worker->packed, packed_size);

	span_exit(span);
	SPAN_SCOPE("compare");

	return unpacked_size == size && !memcmp(worker->plain, worker->unpacked, size);
}

static bool compress_block(struct worker *worker, size_t size)
{
	SPAN_SCOPE("compress_block");
	rec_span_t span = span_enter("zstd_compress");
	size_t packed_size = ZSTD_compressCCtx(worker->compressor, worker->packed,
					       sizeof(worker->packed), worker->plain, size, LEVEL);

	span_exit(span);
	if (ZSTD_isError(packed_size))
		return false;
	bytes_in += size;
	bytes_out += packed_size;
	return verify(worker, size, packed_size);
}

static void compress_blocks(struct worker *worker, const char *path)
{
	FILE *file = open_file(path);

	if (!file) {
		fail(path, strerror(errno));
		return;
	}
	for (size_t size; (size = read_block(worker, file));)
		if (!compress_block(worker, size))
			fail(path, "a block did not come back the same");
	if (ferror(file))
		fail(path, strerror(errno));
	fclose(file);
	files++;
}

static void compress_file(struct worker *worker, const char *path)
{
	rec_span_t span = span_enter("compress_file");

	span_attr(span, "path", path);
	compress_blocks(worker, path);
	span_exit(span);
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	rec_thread_name("worker");
	SPAN_SCOPE("worker");

	worker->compressor = ZSTD_createCCtx();
	worker->decompressor = ZSTD_createDCtx();
	if (!worker->compressor || !worker->decompressor)
		abort();
	for (char *path; (path = next_file()); free(path))
		compress_file(worker, path);
	ZSTD_freeCCtx(worker->compressor);
	ZSTD_freeDCtx(worker->decompressor);
	return NULL;
}

int main(int argc, char **argv)
{
	static struct worker workers[WORKERS];
	SPAN_SCOPE("main");

	if (argc < 2) {
		fprintf(stderr, "usage: compress FOLDER...\n");
		return 2;
	}
	walk = fts_open(argv + 1, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	if (!walk) {
		fail(argv[1], strerror(errno));
		return EXIT_FAILURE;
	}
	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i].thread, NULL, work, &workers[i]))
			abort();

	rec_span_t span = span_enter("wait_for_workers");

	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i].thread, NULL);
	span_exit(span);
	fts_close(walk);
	printf("%zu files, %zu bytes, %zu compressed\n", (size_t)files, (size_t)bytes_in,
	       (size_t)bytes_out);
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
