// The file has the key, the size and the summary of each node, in the order of index->nodes.
#include "index/store.h"

#include "base/kept.h"
#include "common/format/block.h"

#define KEPT_STEPS_LEAST (1u << 20)

char *index_kept_path(const struct index *index, const char *what)
{
	g_autoptr(GChecksum) key = g_checksum_new(G_CHECKSUM_SHA256);
	struct stat status;

	if (index->steps < KEPT_STEPS_LEAST)
		return NULL;
	g_checksum_update(key, (const guchar *)what, (gssize)strlen(what) + 1);
	EACH_POINTER (const struct trace, trace, index->run->traces) {
		if (trace->state == TRACE_RUNNING || !trace->root->home)
			return NULL;
		EACH_POINTER (const struct trace_file, file, trace->files) {
			if (fstat(file->source->fd, &status))
				return NULL;
			kept_key_add_file(key, &status);
		}
	}
	for (unsigned i = 0; i < index->run->threads->len; i++)
		g_checksum_update(key, (const guchar *)&index->roots[i]->key, sizeof(uint64_t));
	return kept_path("indexes", key);
}

bool index_load(struct index *index, const char *path)
{
	g_autoptr(GBytes) file = kept_load_sealed(path);
	size_t size = 0;
	const char *data = file ? g_bytes_get_data(file, &size) : NULL;
	struct cursor rest = cursor_of((struct text){ data, size });

	if (!file)
		return false;
	EACH_POINTER (struct node, node, index->nodes) {
		uint64_t key = cursor_varint(&rest);
		struct text summary = cursor_text(&rest);

		if (key != node->key || !summary.size)
			return false;
		index_adopt(
			index, node,
			g_bytes_new_from_bytes(file, (size_t)(summary.data - data), summary.size));
	}
	return true;
}

void index_save(const struct index *index, const char *path)
{
	g_autoptr(GString) file = g_string_new(NULL);
	uint8_t head[2 * VARINT_MAX];

	EACH_POINTER (const struct node, node, index->nodes) {
		struct cursor summary = node_summary(node);

		g_string_append_len(file, (char *)head,
				    varint_put(varint_put(head, node->key), summary.left) - head);
		g_string_append_len(file, (const char *)summary.at, (gssize)summary.left);
	}
	kept_store_sealed(path, file);
}

void index_inherit(struct index *index, const struct index *earlier)
{
	g_autoptr(GHashTable) summaries = g_hash_table_new(g_int64_hash, g_int64_equal);

	EACH_POINTER (struct node, node, earlier->nodes)
		if (node_is_ready(node))
			g_hash_table_insert(summaries, &node->key, node->summary);
	EACH_POINTER (struct node, node, index->nodes) {
		GBytes *summary = g_hash_table_lookup(summaries, &node->key);

		if (summary)
			index_adopt(index, node, g_bytes_ref(summary));
	}
}
