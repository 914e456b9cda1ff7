#include "appliance/sources/tikv/schema/meta_key.h"

#define TABLE_PREFIX "Table:"

/* The first eight bytes of a hash's name stand in its keys as they are. */
TidbKeyRange tidb_definitions_range(void) {
    TidbKeyRange range = {0};
    TidbKeyRange databases = tidb_hash_range(TIDB_DATABASES_HASH);
    buffer_add_text(&range.start, "m" TIDB_DATABASE_PREFIX);
    range.end = databases.end;
    buffer_free(&databases.start);
    return range;
}

static bool read_id(const char *text, const char *prefix, int64_t *id) {
    return g_str_has_prefix(text, prefix) &&
           g_ascii_string_to_signed(text + strlen(prefix), 10, 1, INT64_MAX, id, NULL);
}

bool tidb_meta_key_read(Slice key, TidbMetaKey *out) {
    g_auto(Buffer) field = {0};
    Slice grouped;
    if (!tidb_field_key_read(key, &field) || !wire_skip(&key, 1) || !tidb_take_grouped(&key, &grouped))
        return false;
    g_auto(Buffer) hash = {0};
    tidb_add_ungrouped(&hash, grouped);
    *out = (TidbMetaKey){0};
    if (g_str_equal(buffer_text(&hash), TIDB_DATABASES_HASH))
        return read_id(buffer_text(&field), TIDB_DATABASE_PREFIX, &out->database_id);
    return read_id(buffer_text(&hash), TIDB_DATABASE_PREFIX, &out->database_id) &&
           read_id(buffer_text(&field), TABLE_PREFIX, &out->table_id);
}
