#include "sinks/codec/table_cache.h"

#include "proto/span.h"

typedef struct {
    const CodecOps *ops;
    void *prepared;
    Buffer definition;
} CachedTable;

static void cached_table_free(void *data) {
    CachedTable *cached = data;
    cached->ops->table_free(cached->prepared);
    buffer_free(&cached->definition);
    g_free(cached);
}

static void *prepare(const Codec *codec, const RunTable *table, GError **error) {
    g_autoptr(Pb__Table) definition = pb__table__unpack(NULL, table->definition.size, table->definition.data);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (definition == NULL || !span_split(table->table->target, &database, &name)) {
        fail(error, "the table's definition is damaged\nhint: Report this fault.");
        return NULL;
    }
    return codec->ops->table_new(codec, &(CodecTable){database, name, NULL, definition}, error);
}

void *table_cache_get(const Codec *codec, const RunTable *table, GError **error) {
    CachedTable *cached = table->table->cache;
    if (cached != NULL && slice_equal(buffer_slice(&cached->definition), table->definition))
        return cached->prepared;
    void *prepared = prepare(codec, table, error);
    if (prepared == NULL)
        return NULL;
    g_clear_pointer(&cached, cached_table_free);
    cached = g_new(CachedTable, 1);
    *cached = (CachedTable){.ops = codec->ops, .prepared = prepared};
    buffer_add_slice(&cached->definition, table->definition);
    table->table->cache = cached;
    table->table->free_cache = cached_table_free;
    return prepared;
}
