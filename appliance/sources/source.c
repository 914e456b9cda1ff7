/* Gives each call to the kind of source that its URI names. */
#include "appliance/sources/mysql/binlog_source.h"
#include "appliance/sources/tikv/tikv.h"
#include "appliance/sources/tikv_address.h"
#include "proto/span.h"
#include "proto/tso.h"

/* One of the two is NULL. */
struct RangeReader {
    MysqlReader *mysql;
    TikvReader *tikv;
};

bool stream_wants(const StreamOutput *output, const char *database, const char *table) {
    return !database_is_internal(database) &&
           (output->tables == NULL || matcher_has_table(output->tables, database, table));
}

bool source_validate(const char *uri, const char *start_at, GError **error) {
    return source_is_tidb(uri) ? tikv_validate(uri, start_at, error) : binlog_validate(uri, start_at, error);
}

char *source_route(const char *uri) {
    return source_is_tidb(uri) ? tikv_route(uri) : binlog_route(uri);
}

Pb__Mark *source_locate(const Pb__Locate *locate, const char *spool_folder, uint64_t *end_ts,
                        GError **error) {
    return source_is_tidb(locate->source_uri) ? tikv_locate(locate, end_ts, error)
                                              : binlog_locate(locate, spool_folder, end_ts, error);
}

/* A binlog's rows have no keys to split by. */
Pb__Located *source_plan_splits(const Pb__Locate *request, GError **error) {
    return source_is_tidb(request->source_uri) ? tikv_plan_splits(request, error)
                                               : message_copy(&(Pb__Located)PB__LOCATED__INIT);
}

bool source_logs_names(const char *uri, bool *logs_names, GError **error) {
    *logs_names = true;
    return source_is_tidb(uri) || binlog_logs_names(uri, logs_names, error);
}

void source_follow(const char *uri, const Pb__Mark *after, const char *spool_folder,
                   const StreamOutput *output, GError **error) {
    if (source_is_tidb(uri))
        tikv_follow(uri, after, spool_folder, output, error);
    else
        binlog_follow(uri, after, spool_folder, output, error);
}

Pb__Schema *source_survey(const Pb__Locate *request, const char *spool_folder, Pb__Mark **start,
                          GError **error) {
    return source_is_tidb(request->source_uri) ? tikv_survey(request, start, error)
                                               : binlog_survey(request, spool_folder, start, error);
}

RangeReader *range_reader_new(const char *uri, GError **error) {
    RangeReader reader = {0};
    if (source_is_tidb(uri))
        reader.tikv = tikv_reader_new(uri, error);
    else
        reader.mysql = mysql_reader_new(uri, error);
    return reader.tikv == NULL && reader.mysql == NULL ? NULL : g_memdup2(&reader, sizeof reader);
}

void range_reader_free(RangeReader *reader) {
    g_clear_pointer(&reader->tikv, tikv_reader_free);
    g_clear_pointer(&reader->mysql, mysql_reader_free);
    g_free(reader);
}

Pb__CopyRange *range_reader_read(RangeReader *reader, const Pb__CopyRead *request, Spool *pieces,
                                 GError **error) {
    return reader->tikv != NULL ? tikv_reader_read(reader->tikv, request, pieces, error)
                                : mysql_reader_read(reader->mysql, request, pieces, error);
}
