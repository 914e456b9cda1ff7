#include "appliance/migration/counters.h"

#include "appliance/migration/table_list.h"
#include "proto/span.h"

#include <inttypes.h>

/* MySQL would answer from statistics up to a day old. */
static DbRows *query_counters(Db *db, GError **error) {
    if (!db->is_mariadb && !db_runf(db, error, "SET information_schema_stats_expiry = 0"))
        return NULL;
    return db_query(db, error,
                    "SELECT table_schema, table_name, auto_increment FROM information_schema.tables WHERE "
                    "auto_increment > 1 AND table_schema " IS_REPLICATED);
}

static GHashTable *read_counters(Db *db, GError **error) {
    g_autoptr(DbRows) rows = query_counters(db, error);
    if (rows == NULL)
        return NULL;
    GHashTable *counters = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;)
        g_hash_table_insert(counters, span_name(row[0], row[1]), g_strdup(row[2]));
    return counters;
}

/* Some engines copy the table to change its counter, and that must alter no row. */
static bool prepare_to_alter(Db *target, GError **error) {
    return db_runf(
        target, error, "SET sql_mode = 'ALLOW_INVALID_DATES,NO_AUTO_VALUE_ON_ZERO', foreign_key_checks = 0%s",
        target->is_mariadb ? ", check_constraint_checks = 0, system_versioning_alter_history = KEEP" : "");
}

bool counters_carry_over(const Endpoints *endpoints, Db *source, Db *target, unsigned *raised,
                         GError **error) {
    g_autoptr(DbRows) wanted = query_counters(source, error);
    g_autoptr(GHashTable) present = wanted == NULL ? NULL : read_counters(target, error);
    if (present == NULL || !prepare_to_alter(target, error))
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(wanted)) != NULL;) {
        g_autofree char *source_span = span_name(row[0], row[1]);
        g_autofree char *span = table_rules_route_span(endpoints->tables, source_span);
        uint64_t next = db_number(row[2]);
        if (!endpoints_take_table(endpoints, source_span) ||
            db_number(g_hash_table_lookup(present, span)) >= next)
            continue;
        if (!db_runf(target, error, "ALTER TABLE %s AUTO_INCREMENT = %" PRIu64, span, next)) {
            g_prefix_error(error, "could not carry over the counter of %s: ", span);
            return false;
        }
        g_hash_table_insert(present, g_steal_pointer(&span), g_strdup(row[2])); /* Other shards may follow. */
        (*raised)++;
    }
    return true;
}
