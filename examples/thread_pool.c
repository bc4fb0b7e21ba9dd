// Hands work to a pool of threads, linked to the span that scheduled it.
//
//	rectrace record -- thread_pool
//	rectrace tree              # each job under the worker that ran it
//	rectrace tree --logical    # each job under the photo that it belongs to
#include <librec.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>

#define WORKERS 4
#define PHOTOS 50
#define TILES 8
#define TILE_SIZE 16384

struct job {
	struct job *next;
	rec_link_t link;
	unsigned seed, checksum;
	sem_t *done;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct job *jobs;
static unsigned queued;
static bool closing;

static void submit(struct job *job)
{
	// Made here, the link stands for the span that is open here.
	job->link = rec_link_create();
	pthread_mutex_lock(&lock);
	job->next = jobs;
	jobs = job;
	queued++;
	rec_counter("queued", queued);
	pthread_cond_signal(&changed);
	pthread_mutex_unlock(&lock);
}

// Returns NULL once the pool closes.
static struct job *take(void)
{
	pthread_mutex_lock(&lock);
	while (!jobs && !closing)
		pthread_cond_wait(&changed, &lock);

	struct job *job = jobs;

	if (job) {
		jobs = job->next;
		queued--;
	}
	pthread_mutex_unlock(&lock);
	return job;
}

static void paint(unsigned char *pixels, unsigned seed)
{
	SPAN_SCOPE("paint");
	for (size_t i = 0; i < TILE_SIZE; i++)
		pixels[i] = (unsigned char)rand_r(&seed);
}

static unsigned checksum(const unsigned char *pixels)
{
	SPAN_SCOPE("checksum");
	unsigned sum = 0;

	for (size_t i = 0; i < TILE_SIZE; i++)
		sum = sum * 31 + pixels[i];
	return sum;
}

static void render_tile(struct job *job)
{
	SPAN_SCOPE("tile");
	unsigned char *pixels = malloc(TILE_SIZE);

	if (!pixels)
		abort();
	rec_alloc(pixels, TILE_SIZE);
	paint(pixels, job->seed);
	job->checksum = checksum(pixels);
	rec_free(pixels);
	free(pixels);
}

static void *work(void *unused)
{
	rec_thread_name("worker");
	for (struct job *job; (job = take());) {
		rec_link(job->link);
		render_tile(job);
		rec_unlink(job->link);
		sem_post(job->done);
	}
	return unused;
}

static unsigned render_photo(unsigned number)
{
	rec_span_t span = span_enter("photo");
	struct job tiles[TILES];
	unsigned sum = 0;
	sem_t done;

	span_attr(span, "number", number);
	sem_init(&done, 0, 0);
	for (unsigned i = 0; i < TILES; i++) {
		tiles[i] = (struct job){ .seed = number * TILES + i, .done = &done };
		submit(&tiles[i]);
	}
	for (unsigned i = 0; i < TILES; i++)
		sem_wait(&done);
	for (unsigned i = 0; i < TILES; i++)
		sum ^= tiles[i].checksum;
	sem_destroy(&done);
	span_exit(span);
	return sum;
}

int main(void)
{
	pthread_t workers[WORKERS];
	unsigned sum = 0;

	for (int i = 0; i < WORKERS; i++)
		if (pthread_create(&workers[i], NULL, work, NULL))
			abort();
	for (unsigned i = 0; i < PHOTOS; i++)
		sum ^= render_photo(i);
	pthread_mutex_lock(&lock);
	closing = true;
	pthread_cond_broadcast(&changed);
	pthread_mutex_unlock(&lock);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("%d photos, checksum %08x\n", PHOTOS, sum);
	return EXIT_SUCCESS;
}
