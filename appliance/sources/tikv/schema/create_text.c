#include "appliance/sources/tikv/schema/create_text.h"

#include "appliance/sources/tikv/schema/column.h"
#include "appliance/sources/tikv/schema/column_text.h"
#include "appliance/sources/tikv/schema/partition_text.h"

#include <inttypes.h>

#define NEXT_PART ",\n  "

enum {
    SECURITY_INVOKER = 1
};

static void add_database(const char *verb, const TidbDatabase *database, Buffer *out) {
    buffer_add_text(out, verb);
    tidb_text_add_name(database->name, out);
    tidb_text_add_charset(database->charset, database->collation, out);
}

void tidb_create_database_text(const TidbDatabase *database, Buffer *out) {
    add_database("CREATE DATABASE IF NOT EXISTS ", database, out);
}

void tidb_alter_database_text(const TidbDatabase *database, Buffer *out) {
    add_database("ALTER DATABASE ", database, out);
}

static bool is_handle(const TidbJson *definition, const TidbJson *column) {
    return tidb_flag(definition, "pk_is_handle") && tidb_column_has(column, TIDB_PRIMARY_KEY);
}

/* The others live in TiFlash. */
static bool is_plain_index(const TidbJson *index) {
    return tidb_is_public(index) && tidb_field(index, "vector_index") == NULL &&
           tidb_field(index, "inverted_index") == NULL && tidb_field(index, "full_text_index") == NULL &&
           tidb_field(index, "hybrid_index") == NULL;
}

/* TiDB has had two names for the field. */
static bool is_partial(const TidbJson *index) {
    return tidb_text(index, "condition_expr_string")[0] != '\0' ||
           tidb_text(index, "partial_condition_expr_string")[0] != '\0';
}

static bool leads_a_key(const TidbJson *definition, const TidbJson *column) {
    tidb_foreach(index, definition, "index_info") {
        const TidbJson *first = json_array_get(tidb_field(index, "idx_cols"), 0);
        if (is_plain_index(index) && tidb_column_of_part(definition, first) == column)
            return true;
    }
    return is_handle(definition, column);
}

static bool add_columns(const TidbJson *definition, Buffer *out, GError **error) {
    const char *separator = "\n  ";
    tidb_foreach(column, definition, "cols") {
        if (!tidb_column_is_visible(column))
            continue;
        buffer_add_text(out, separator);
        separator = NEXT_PART;
        if (!tidb_column_text_add(column, leads_a_key(definition, column), out, error))
            return false;
    }
    return true;
}

static void add_index_part(const TidbJson *definition, const TidbJson *part, Buffer *out) {
    const TidbJson *column = tidb_column_of_part(definition, part);
    if (tidb_flag(column, "hidden"))
        buffer_printf(out, "(%s)", tidb_text(column, "generated_expr_string"));
    else
        tidb_text_add_name(tidb_name(column, "name"), out);
    if (tidb_number(part, "length") > 0)
        buffer_printf(out, "(%" PRId64 ")", tidb_number(part, "length"));
}

static void add_index(const TidbJson *definition, const TidbJson *index, Buffer *out) {
    /* MySQL has no index on only some rows, and over all of them the values need not be unique. */
    bool is_unique = tidb_flag(index, "is_unique") && !is_partial(index);
    if (tidb_flag(index, "is_primary")) {
        buffer_add_text(out, NEXT_PART "PRIMARY KEY");
    } else {
        buffer_add_text(out, is_unique ? NEXT_PART "UNIQUE KEY " : NEXT_PART "KEY ");
        tidb_text_add_name(tidb_name(index, "idx_name"), out);
    }
    tidb_foreach(part, index, "idx_cols") {
        buffer_add_text(out, part_index == 0 ? " (" : ",");
        add_index_part(definition, part, out);
    }
    buffer_add_text(out, ")");
    tidb_text_add_comment(index, out);
    if (tidb_flag(index, "is_invisible"))
        buffer_add_text(out, " /*!80000 INVISIBLE */");
}

static void add_indexes(const TidbJson *definition, Buffer *out) {
    tidb_foreach(column, definition, "cols") {
        if (!tidb_column_is_visible(column) || !is_handle(definition, column))
            continue;
        buffer_add_text(out, NEXT_PART "PRIMARY KEY (");
        tidb_text_add_name(tidb_name(column, "name"), out);
        buffer_add_text(out, ")");
    }
    tidb_foreach(index, definition, "index_info") {
        if (is_plain_index(index))
            add_index(definition, index, out);
    }
}

static void add_action(const char *event, int64_t action, Buffer *out) {
    static const char *const names[] = {NULL, "RESTRICT", "CASCADE", "SET NULL", "NO ACTION"};
    if (action > 0 && action < (int64_t)G_N_ELEMENTS(names)) /* TiDB takes SET DEFAULT for RESTRICT. */
        buffer_printf(out, " ON %s %s", event, names[action]);
}

static void add_foreign_key(const TidbTable *table, const TidbJson *key, Buffer *out) {
    const char *database = tidb_name(key, "ref_schema");
    buffer_add_text(out, NEXT_PART "CONSTRAINT ");
    tidb_text_add_name(tidb_name(key, "fk_name"), out);
    buffer_add_text(out, " FOREIGN KEY ");
    tidb_text_add_names(tidb_field(key, "cols"), out);
    buffer_add_text(out, " REFERENCES ");
    tidb_text_add_name(database[0] == '\0' ? table->database : database, out);
    buffer_add_text(out, ".");
    tidb_text_add_name(tidb_name(key, "ref_table"), out);
    buffer_add_text(out, " ");
    tidb_text_add_names(tidb_field(key, "ref_cols"), out);
    add_action("DELETE", tidb_number(key, "on_delete"), out);
    add_action("UPDATE", tidb_number(key, "on_update"), out);
}

/* Only those that TiDB enforces, since its rows may break the others. */
static void add_constraints(const TidbTable *table, const TidbJson *definition, Buffer *out) {
    tidb_foreach(key, definition, "fk_info") {
        if (tidb_is_public(key) && tidb_number(key, "version") > 0)
            add_foreign_key(table, key, out);
    }
    tidb_foreach(check, definition, "constraint_info") {
        if (!tidb_is_public(check) || !tidb_flag(check, "enforced"))
            continue;
        buffer_add_text(out, NEXT_PART "CONSTRAINT ");
        tidb_text_add_name(tidb_name(check, "constraint_name"), out);
        buffer_printf(out, " CHECK (%s)", tidb_text(check, "expr_string"));
    }
}

static bool add_table(const TidbTable *table, const TidbJson *definition, Buffer *out, GError **error) {
    buffer_printf(out, "CREATE TABLE %s (", table->span);
    if (!add_columns(definition, out, error))
        return false;
    add_indexes(definition, out);
    add_constraints(table, definition, out);
    buffer_add_text(out, "\n)");
    tidb_text_add_charset(tidb_text(definition, "charset"), tidb_text(definition, "collate"), out);
    tidb_text_add_comment(definition, out);
    return tidb_partition_text_add(definition, out, error);
}

/* Without it, the view would run with the rights of ringfeed's account. */
static void add_definer(const TidbJson *definer, Buffer *out) {
    bool is_matched = tidb_text(definer, "AuthUsername")[0] != '\0';
    const char *user = tidb_text(definer, is_matched ? "AuthUsername" : "Username");
    if (user[0] == '\0')
        return;
    buffer_add_text(out, " DEFINER=");
    tidb_text_add_name(user, out);
    buffer_add_text(out, "@");
    tidb_text_add_name(tidb_text(definer, is_matched ? "AuthHostname" : "Hostname"), out);
}

static void add_view(const TidbTable *table, const TidbJson *definition, Buffer *out) {
    const TidbJson *view = tidb_field(definition, "view");
    buffer_add_text(out, "CREATE");
    add_definer(tidb_field(view, "view_definer"), out);
    buffer_printf(out, " SQL SECURITY %s VIEW %s",
                  tidb_number(view, "view_security") == SECURITY_INVOKER ? "INVOKER" : "DEFINER",
                  table->span);
    tidb_foreach(column, definition, "cols") {
        buffer_add_text(out, column_index == 0 ? " (" : ",");
        tidb_text_add_name(tidb_name(column, "name"), out);
    }
    buffer_printf(out, ") AS %s", tidb_text(view, "view_select"));
}

static void add_sequence(const TidbTable *table, const TidbJson *sequence, Buffer *out) {
    buffer_printf(out,
                  "CREATE SEQUENCE %s START WITH %" PRId64 " MINVALUE %" PRId64 " MAXVALUE %" PRId64
                  " INCREMENT BY %" PRId64 " %s",
                  table->span, tidb_number(sequence, "sequence_start"),
                  tidb_number(sequence, "sequence_min_value"), tidb_number(sequence, "sequence_max_value"),
                  tidb_number(sequence, "sequence_increment"),
                  tidb_flag(sequence, "sequence_cycle") ? "CYCLE" : "NOCYCLE");
}

bool tidb_create_table_text(const TidbTable *table, Buffer *out, GError **error) {
    g_autoptr(TidbJson) definition = tidb_table_definition(table);
    if (table->kind == TIDB_VIEW) {
        add_view(table, definition, out);
    } else if (table->kind == TIDB_SEQUENCE) {
        add_sequence(table, tidb_field(definition, "sequence"), out);
    } else if (!add_table(table, definition, out, error)) {
        g_prefix_error(error, "could not read the definition of %s: ", table->span);
        return false;
    }
    return true;
}
