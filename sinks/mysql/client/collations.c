#include "sinks/mysql/client/collations.h"

enum {
    MARIADB_FULL_NAMES_VERSION = 101001 /* From here on, some collations serve several character sets. */
};

/* Servers call it utf8 in some places and utf8mb3 in others. */
static char *normal_name(const char *name) {
    if (g_str_equal(name, "utf8") || g_str_has_prefix(name, "utf8_"))
        return g_strconcat("utf8mb3", name + strlen("utf8"), NULL);
    return g_strdup(name);
}

Collations *collations_read(Db *db, GError **error) {
    bool has_full_names = db->is_mariadb && db->version >= MARIADB_FULL_NAMES_VERSION;
    g_autoptr(DbRows) rows =
        db_query(db, error, "SELECT id, %s, character_set_name, is_default FROM information_schema.%s",
                 has_full_names ? "full_collation_name" : "collation_name",
                 has_full_names ? "collation_character_set_applicability" : "collations");
    if (rows == NULL)
        return NULL;
    Collations *collations = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        void *id = GSIZE_TO_POINTER(db_number(row[0]));
        g_hash_table_insert(collations, normal_name(row[1]), id);
        if (g_strcmp0(row[3], "Yes") == 0)
            g_hash_table_insert(collations, normal_name(row[2]), id);
    }
    return collations;
}

void collations_free(Collations *collations) {
    g_hash_table_unref(collations);
}

bool collations_find(Collations *collations, const char *name, uint32_t *id, GError **error) {
    g_autofree char *key = normal_name(name);
    *id = GPOINTER_TO_UINT(g_hash_table_lookup(collations, key));
    if (*id != 0)
        return true;
    return fail(error,
                "the server uses the collation %s, but does not list it\n"
                "hint: Upgrade ringfeed to a version that knows this server.",
                name);
}
