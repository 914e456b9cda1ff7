/* Refuses a TiDB source, whose parts are not in this build. */
#include "appliance/sources/tikv/mount.h"
#include "appliance/sources/tikv/tikv.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static void *refuse(GError **error) {
    fail(error, "this build cannot follow a TiDB cluster\nhint: Use a mysql:// source.");
    return NULL;
}

Pb__Mark *tikv_locate(const Pb__Locate *locate, uint64_t *end_ts, GError **error) {
    return refuse(error);
}
void tikv_follow(const char *uri, const Pb__Mark *after, const char *spool_folder, const StreamOutput *output,
                 GError **error) {
    refuse(error);
}
Pb__Schema *tikv_survey(const Pb__Locate *request, Pb__Mark **start, GError **error) {
    return refuse(error);
}
TikvReader *tikv_reader_new(const char *uri, GError **error) {
    return refuse(error);
}
void tikv_reader_free(TikvReader *reader) {
}
Pb__CopyRange *tikv_reader_read(TikvReader *reader, const Pb__CopyRead *request, Spool *pieces,
                                GError **error) {
    return refuse(error);
}
TikvMounter *tikv_mounter_new(void) {
    return NULL;
}
void tikv_mounter_free(TikvMounter *mounter) {
}
void tikv_mounter_trim(TikvMounter *mounter) {
}
TikvCursor *tikv_cursor_new(TikvMounter *mounter) {
    return NULL;
}
void tikv_cursor_free(TikvCursor *cursor) {
}
bool tikv_cursor_open(TikvCursor *cursor, const Chunk *chunk, Position after, bool adds_origins,
                      GError **error) {
    return refuse(error);
}
Position tikv_cursor_position(const TikvCursor *cursor) {
    return POSITION_MAX;
}
Slice tikv_cursor_key(const TikvCursor *cursor) {
    return slice_of(NULL, 0);
}
Slice tikv_cursor_definition(const TikvCursor *cursor) {
    return slice_of(NULL, 0);
}
bool tikv_cursor_mount(TikvCursor *cursor, uint32_t table, Buffer *out, GError **error) {
    return refuse(error);
}
