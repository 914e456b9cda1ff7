#include "appliance/sources/mysql/copy/ddl_watch.h"

#include "appliance/sources/mysql/decoder.h"
#include "appliance/sources/mysql/dump.h"
#include "appliance/sources/mysql/server.h"
#include "proto/binlog_ts.h"
#include "proto/chunk.h"

struct DdlWatch {
    Db *db;
    ServerFacts facts;
    Dump dump;
    StreamOutput output;
    Decoder *decoder;
    uint64_t ts_base;
    GPtrArray *statements;
};

static bool keep_ddl(void *context, Slice chunks, const Pb__Mark *resolved) {
    (void)resolved;
    DdlWatch *watch = context;
    Chunk chunk;
    while (chunk_next(&chunks, &chunk)) {
        if (chunk.header.format == CHUNK_DDL)
            g_ptr_array_add(watch->statements, pb__ddl__unpack(NULL, chunk.payload.size, chunk.payload.data));
    }
    return true;
}

DdlWatch *ddl_watch_new(const DbAddress *address, const Pb__Mark *start, const char *spool_folder,
                        GError **error) {
    g_autoptr(DdlWatch) watch = g_new0(DdlWatch, 1);
    watch->output = (StreamOutput){.deliver = keep_ddl, .context = watch};
    watch->ts_base = start->ts_base;
    watch->statements = g_ptr_array_new_with_free_func(message_free);
    watch->db = server_connect(address, &watch->facts, error);
    if (watch->db == NULL)
        return NULL;
    if (!g_str_equal(watch->facts.identity, start->server)) {
        fail_as(error, RF_ERROR_NEW_SERVER, "%s is now the server %s, not %s", address->label,
                watch->facts.identity, start->server);
        return NULL;
    }
    watch->decoder = decoder_new(&watch->facts, start, start->ts, spool_folder, &watch->output, error);
    uint64_t first_ts = decoder_first_ts(start);
    g_autofree char *file = binlog_ts_file(start, first_ts);
    if (watch->decoder == NULL ||
        !dump_from_file(&watch->dump, watch->db, file, binlog_ts_offset(first_ts), error))
        return NULL;
    return g_steal_pointer(&watch);
}

void ddl_watch_free(DdlWatch *watch) {
    g_clear_pointer(&watch->decoder, decoder_free);
    g_clear_pointer(&watch->db, db_close);
    g_ptr_array_unref(watch->statements);
    g_free(watch);
}

static bool read_to(DdlWatch *watch, uint64_t ts, GError **error) {
    while (!decoder_has_format(watch->decoder) || decoder_ts(watch->decoder) < ts) {
        Slice event;
        if (!dump_next(&watch->dump, &event, error) || !decoder_feed(watch->decoder, event, error))
            return false;
    }
    return decoder_flush(watch->decoder, error);
}

GPtrArray *ddl_watch_catch_up(DdlWatch *watch, Db *db, GError **error) {
    g_autofree char *file = NULL;
    uint64_t offset = 0;
    if (!server_binlog_end(db, &file, &offset, error))
        return NULL;
    uint32_t number = 0;
    binlog_file_number(file, &number);
    if (!read_to(watch, binlog_ts(watch->ts_base, number, offset) - 1, error))
        return NULL;
    GPtrArray *statements = watch->statements;
    watch->statements = g_ptr_array_new_with_free_func(message_free);
    return statements;
}

Pb__Mark *ddl_watch_mark(const DdlWatch *watch) {
    return decoder_mark(watch->decoder);
}
