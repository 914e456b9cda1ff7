#include "appliance/sources/replay.h"

#include "proto/chunk.h"
#include "sinks/redo/reader.h"

enum {
    BATCH_BYTES = 1 << 20,
    HEARTBEAT_US = 200 * 1000,
};

static Pb__RedoMeta *read_meta_copy(const char *path, GError **error) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) cause = NULL;
    if (g_file_get_contents(path, &bytes, &size, &cause))
        return redo_meta_unpack(slice_of(bytes, size), error);
    fail(error, "%s\nhint: Leave the folder under --tmp-dir alone, and run this again.", cause->message);
    return NULL;
}

static bool deliver_in_batches(Slice chunks, void *data) {
    const StreamOutput *output = data;
    while (chunks.size > 0) {
        Slice batch = chunks;
        Chunk chunk;
        while (batch.size - chunks.size < BATCH_BYTES && chunk_next(&chunks, &chunk))
            continue;
        batch.size -= chunks.size;
        if (!output->deliver(output->context, batch, NULL))
            return false;
    }
    return true;
}

void replay_follow(const Pb__Settings *settings, const Pb__Mark *after, const StreamOutput *output,
                   GError **error) {
    const Pb__Changefeed *definition = settings->changefeeds[0];
    g_autoptr(Pb__RedoMeta) meta = read_meta_copy(definition->source_uri + strlen(REPLAY_SCHEME), error);
    g_autoptr(ObjectStore) store =
        meta == NULL ? NULL : object_store_open(definition->config->consistent->storage, "--storage", error);
    if (store == NULL || !output->deliver(output->context, slice_of(NULL, 0), after) ||
        !redo_read(store, meta, after->ts, deliver_in_batches, (void *)output, error))
        return;
    while (output->deliver(output->context, slice_of(NULL, 0), meta->resolved))
        g_usleep(HEARTBEAT_US);
}
