#include "sinks/mysql/shards.h"

#include "proto/span.h"
#include "sinks/mysql/client/sql_text.h"
#include "sinks/mysql/foreign_keys.h"
#include "sinks/mysql/meta.h"
#include "sinks/mysql/shadow.h"

#include <inttypes.h>

#define LOCK_NAME "CONCAT('ringfeed-shards-', LEFT(SHA2(%s, 256), 32))"

enum {
    LOCK_WAIT_S = 2
};

static Db *db_of(void *session) {
    return ((Session *)session)->db;
}

static const char *changefeed_of(void *session) {
    return ((Session *)session)->sink->changefeed;
}

static char *bytes_literal(const char *text) {
    return meta_changefeed_literal(text);
}

static bool enter(void *session, const char *whole, GError **error) {
    g_autofree char *id = bytes_literal(whole);
    g_autofree char *taken =
        db_value(db_of(session), error, "SELECT GET_LOCK(" LOCK_NAME ", %d)", id, LOCK_WAIT_S);
    return taken != NULL && (db_number(taken) == 1 ||
                             fail_as(error, RF_ERROR_LOCKED, "another connection is at work on the shards"));
}

static void leave(void *session, const char *whole) {
    g_autofree char *id = bytes_literal(whole);
    db_runf(db_of(session), NULL, "DO RELEASE_LOCK(" LOCK_NAME ")", id);
}

static bool read_sources(void *session, const char *whole, GArray *sources, GError **error) {
    g_autofree char *id = bytes_literal(whole);
    g_autoptr(DbRows) rows =
        db_query(db_of(session), error,
                 "SELECT source, seen_us, era FROM ringfeed_meta.shard_source WHERE whole = %s", id);
    for (MYSQL_ROW row = NULL; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;) {
        SavedSource source = {g_strdup(row[0]), (int64_t)db_number(row[1]), db_number(row[2])};
        g_array_append_val(sources, source);
    }
    return rows != NULL;
}

static bool write_source(void *session, const char *whole, const SavedSource *source, GError **error) {
    g_autofree char *id = bytes_literal(whole);
    g_autofree char *source_id = bytes_literal(source->id);
    return db_runf(db_of(session), error,
                   "REPLACE INTO ringfeed_meta.shard_source VALUES (%s, %s, %s, %" PRId64 ", %" PRIu64 ")",
                   changefeed_of(session), id, source_id, MAX(source->seen_us, 0), source->era);
}

static bool is_definition(const Pb__ShardGroup *group, uint32_t number) {
    return number != 0 && number <= group->n_definitions;
}

static bool has_lock(const Pb__ShardGroup *group, uint64_t id) {
    for (size_t i = 0; i < group->n_locks; i++) {
        if (group->locks[i]->id == id)
            return true;
    }
    return false;
}

static bool is_sound(const Pb__ShardGroup *group) {
    size_t count = group->n_definitions;
    bool holds = group->joint <= count && (group->run == NULL || is_definition(group, group->run->next));
    for (size_t i = 0; i < group->n_locks; i++) {
        const Pb__ShardLock *lock = group->locks[i];
        holds &= is_definition(group, lock->before) && is_definition(group, lock->after) && lock->ddl != NULL;
    }
    for (size_t i = 0; i < group->n_members; i++) {
        const Pb__ShardArrival *arrival = group->members[i]->arrival;
        holds &= group->members[i]->actual <= count && group->members[i]->counted <= count;
        holds &= arrival == NULL || (is_definition(group, arrival->after) && has_lock(group, arrival->lock));
    }
    return holds;
}

static Pb__ShardGroup *unpack_group(const Db *db, Slice record, GError **error) {
    g_autoptr(Pb__ShardGroup) group = pb__shard_group__unpack(NULL, record.size, record.data);
    if (group != NULL && group->format > SHARD_GROUP_FORMAT)
        fail(error,
             "ringfeed_meta.shard_group on %s has format %u, and this ringfeed reads up to %d\n"
             "hint: Run the newer ringfeed that wrote it.",
             db->address->label, group->format, SHARD_GROUP_FORMAT);
    else if (group == NULL || group->format == 0 || !is_sound(group))
        fail(error,
             "this changefeed's row in ringfeed_meta.shard_group on %s is damaged\n"
             "hint: Copy the data again, under a new --changefeed-id.",
             db->address->label);
    else
        return g_steal_pointer(&group);
    return NULL;
}

static bool read_groups(void *session, const char *whole, const char *target, bool only_open,
                        GPtrArray *groups, GError **error) {
    g_autofree char *id = bytes_literal(whole);
    g_autofree char *name = target == NULL ? g_strdup("target") : bytes_literal(target);
    g_autoptr(DbRows) rows =
        db_query(db_of(session), error,
                 "SELECT record FROM ringfeed_meta.shard_group WHERE whole = %s AND target = %s%s", id, name,
                 only_open ? " AND is_open = 1" : "");
    for (MYSQL_ROW row = NULL; rows != NULL && (row = mysql_fetch_row(rows)) != NULL;) {
        Pb__ShardGroup *group =
            unpack_group(db_of(session), slice_of(row[0], mysql_fetch_lengths(rows)[0]), error);
        if (group == NULL)
            return false;
        g_ptr_array_add(groups, group);
    }
    return rows != NULL;
}

static bool write_group(void *session, const char *whole, const Pb__ShardGroup *group, bool is_open,
                        GError **error) {
    g_autofree char *id = bytes_literal(whole);
    g_autofree char *target = bytes_literal(group->target);
    if (!group->is_merged && group->n_members == 0)
        return db_runf(db_of(session), error,
                       "DELETE FROM ringfeed_meta.shard_group WHERE whole = %s AND target = %s", id, target);
    g_auto(Buffer) record = {0};
    message_pack(group, &record);
    g_auto(Buffer) sql = {0};
    buffer_printf(&sql, "REPLACE INTO ringfeed_meta.shard_group VALUES (%s, %s, %d, ", id, target, is_open);
    sql_add_string(&sql, buffer_slice(&record));
    buffer_add_byte(&sql, ')');
    return db_run(db_of(session), buffer_slice(&sql), error);
}

static char *read_collation(Db *db, const char *database, GError **error) {
    g_autofree char *name = sql_literal(database);
    return db_value(db, error,
                    "SELECT default_collation_name FROM information_schema.schemata WHERE schema_name = %s",
                    name);
}

static char *prepare_database(void *session, const char *database, GError **error) {
    g_autofree char *collation = read_collation(db_of(session), database, error);
    if (collation == NULL || collation[0] != '\0')
        return g_steal_pointer(&collation);
    g_autofree char *quoted = quote_name(database);
    if (!db_runf(db_of(session), error, "CREATE DATABASE IF NOT EXISTS %s", quoted))
        return NULL;
    return read_collation(db_of(session), database, error);
}

static bool read_foreign_keys(void *session, const GPtrArray *tables, GArray *keys, GError **error) {
    return foreign_keys_read(db_of(session), tables, keys, error);
}

static bool has_unsettled_ddl(void *session, uint64_t before_ts, bool *has, GError **error) {
    g_autofree char *count = db_value(db_of(session), error,
                                      "SELECT COUNT(*) FROM ringfeed_meta.ddl WHERE changefeed = %s AND "
                                      "state = 'started' AND ts < %" PRIu64,
                                      changefeed_of(session), before_ts);
    *has = db_number(count) > 0;
    return count != NULL;
}

static bool forget_ddl(void *session, Position before, GError **error) {
    return db_runf(db_of(session), error,
                   "DELETE FROM ringfeed_meta.ddl WHERE changefeed = %s AND ts = %" PRIu64
                   " AND ordinal < %" PRIu64,
                   changefeed_of(session), before.ts, before.ordinal);
}

const ShardOps mysql_shard_ops = {
    .enter = enter,
    .leave = leave,
    .read_sources = read_sources,
    .write_source = write_source,
    .read_groups = read_groups,
    .write_group = write_group,
    .describe = shadow_describe,
    .prepare_database = prepare_database,
    .shadow_name = shadow_name,
    .try_on_shadow = shadow_try,
    .read_foreign_keys = read_foreign_keys,
    .has_unsettled_ddl = has_unsettled_ddl,
    .forget_ddl = forget_ddl,
};

/* Gives a NULL group for a table that is in none. */
static bool read_group_of(Session *session, const SinkTable *table, Pb__ShardGroup **group, char **source_id,
                          GError **error) {
    g_autofree char *target = bytes_literal(table->target);
    g_autoptr(DbRows) rows =
        db_query(session->db, error,
                 "SELECT g.record, s.source FROM ringfeed_meta.shard_source s JOIN "
                 "ringfeed_meta.shard_group g USING (whole) WHERE s.changefeed = %s AND g.target = %s",
                 session->sink->changefeed, target);
    MYSQL_ROW row = rows == NULL ? NULL : mysql_fetch_row(rows);
    if (row == NULL)
        return rows != NULL;
    *source_id = g_strdup(row[1]);
    *group = unpack_group(session->db, slice_of(row[0], mysql_fetch_lengths(rows)[0]), error);
    return *group != NULL;
}

static bool is_member(const Pb__ShardMember *member, const char *source_id, const SinkTable *table) {
    return g_str_equal(member->source_id, source_id) && g_str_equal(member->span, table->span);
}

bool shard_read_catalog(Session *session, const SinkTable *table, CatalogTable **catalog, GError **error) {
    g_autoptr(Pb__ShardGroup) group = NULL;
    g_autofree char *source_id = NULL;
    *catalog = NULL;
    if (!read_group_of(session, table, &group, &source_id, error))
        return false;
    uint32_t number = group == NULL ? 0 : group->joint;
    for (size_t i = 0; group != NULL && i < group->n_members; i++) {
        if (is_member(group->members[i], source_id, table) && group->members[i]->actual != 0)
            number = group->members[i]->actual;
    }
    if (number == 0)
        return true;
    g_autofree char *key = g_strconcat(session->sink->changefeed, table->span, NULL);
    *catalog = shadow_read_catalog(session->sink, key, group->definitions[number - 1], error);
    return *catalog != NULL;
}

GPtrArray *shard_list_others(Session *session, const SinkTable *table, GError **error) {
    g_autoptr(Pb__ShardGroup) group = NULL;
    g_autofree char *source_id = NULL;
    if (!read_group_of(session, table, &group, &source_id, error))
        return NULL;
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; group != NULL && i < group->n_members; i++) {
        const Pb__ShardMember *member = group->members[i];
        if (!member->is_gone && !is_member(member, source_id, table))
            g_ptr_array_add(names,
                            g_strconcat(member->span, member->source_id[0] == '\0' ? "" : " on source ",
                                        member->source_id, NULL));
    }
    return names;
}

bool shard_note_overwriter(Session *session, const SinkTable *table, GError **error) {
    g_autofree char *span = bytes_literal(table->span);
    g_autofree char *target = bytes_literal(table->target);
    return db_runf(session->db, error,
                   "INSERT IGNORE INTO ringfeed_meta.shard_overwriter VALUES (%s, %s, %s)",
                   session->sink->changefeed, span, target);
}

bool shard_find_other_overwriter(Session *session, Db *db, const SinkTable *table, bool *is_found,
                                 GError **error) {
    g_autofree char *span = bytes_literal(table->span);
    g_autofree char *target = bytes_literal(table->target);
    g_autofree char *count =
        db_value(db, error,
                 "SELECT COUNT(*) FROM ringfeed_meta.shard_overwriter WHERE target = %s AND "
                 "NOT (changefeed = %s AND span = %s)",
                 target, session->sink->changefeed, span);
    *is_found = db_number(count) > 0;
    return count != NULL;
}
