#include "sinks/mysql/plan.h"

#include "proto/charset.h"
#include "sinks/mysql/client/db_errors.h"
#include "sinks/mysql/column_fit.h"
#include "sinks/mysql/plan_keys.h"
#include "sinks/mysql/plan_shared.h"
#include "sinks/mysql/stage.h"

enum {
    MYSQL_ROW_ALIAS_VERSION = 80019
};

static void plan_free(void *data) {
    Plan *plan = data;
    g_free(plan->target);
    buffer_free(&plan->definition);
    g_clear_pointer(&plan->naming, naming_free);
    buffer_free(&plan->shown_definition);
    buffer_free(&plan->filler_names);
    buffer_free(&plan->filler_values);
    buffer_free(&plan->row_order);
    g_clear_pointer(&plan->catalog, catalog_table_free);
    g_free(plan->columns);
    g_free(plan->uses);
    g_free(plan->before);
    g_free(plan->after);
    g_clear_pointer(&plan->keys, g_array_unref);
    g_clear_pointer(&plan->binlog, binlog_table_free);
    g_free(plan->table_by_key);
    g_free(plan->beyond_key);
    g_free(plan->column_names);
    g_free(plan->column_list);
    g_free(plan->upsert_tail);
    g_free(plan);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Plan, plan_free)

/* MariaDB keeps the hash of a long unique key in a hidden column, and logs it like any other. */
static bool is_hidden_hash(const Pb__Column *column) {
    return g_str_has_prefix(column->name, "DB_ROW_HASH_") && column->type == PB__COLUMN__TYPE__BIGINT;
}

static bool is_zoned(const CatalogTable *table, const CatalogColumn *column) {
    for (guint i = 0; column->is_stored && i < table->columns->len; i++) {
        const CatalogColumn *used = catalog_column(table, i);
        if (used->type == PB__COLUMN__TYPE__TIMESTAMP &&
            strstr(column->expression, used->quoted_name) != NULL)
            return true;
    }
    return column->is_stored && (strstr(column->expression, "from_unixtime") != NULL ||
                                 strstr(column->expression, "unix_timestamp") != NULL);
}

static bool plan_column(Plan *plan, size_t index, const Pb__Column *source, GError **error) {
    int found = catalog_find_column(plan->catalog, source->name);
    if (found < 0)
        return is_hidden_hash(source) || fail(error,
                                              "the target's table lacks the column %s\nhint: Add it there as "
                                              "the source has it, then start again.",
                                              source->name);
    const CatalogColumn *target = catalog_column(plan->catalog, (size_t)found);
    const Charset *charset = charset_of_collation(source->collation);
    if (source->collation != 0 && charset == NULL)
        return fail(error,
                    "the column %s has collation %u, which ringfeed does not know\nhint: Upgrade ringfeed.",
                    source->name, source->collation);
    ColumnFit fit = target->is_generated ? FIT_EXACT : column_fit(source, target);
    if (fit == FIT_LOSSY)
        return fail(error,
                    "the target's column %s is %s, which would alter the source's values\nhint: Give it the "
                    "source's type, then start again.",
                    source->name, target->declaration);
    plan->is_exact &= fit == FIT_EXACT;
    plan->columns[index].format = value_format(target, charset == NULL ? NULL : charset_name(charset));
    plan->columns[index].is_written = !target->is_generated;
    plan->columns[index].is_zoned = is_zoned(plan->catalog, target);
    plan->has_zoned_columns |= plan->columns[index].is_zoned;
    return true;
}

static bool has_own_columns(const Plan *plan) {
    for (guint i = 0; i < plan->catalog->columns->len; i++) {
        const CatalogColumn *column = catalog_column(plan->catalog, i);
        if (!column->is_generated && plan_source_index(plan, column) < 0)
            return true;
    }
    return false;
}

/* Compaction writes in key order. MyISAM and its kin keep rows as they came, and an ALTER that adds an
 * AUTO_INCREMENT column numbers them that way. */
static bool is_compactable(const Plan *plan) {
    const CatalogTable *catalog = plan->catalog;
    return plan->identity_size > 0 && !plan->has_own_columns && catalog->is_transactional &&
           !catalog->is_versioned && !catalog->forbids_overlaps;
}

/* A condition that always holds, on the first of the cheapest columns outside the key. */
static char *condition_beyond_key(const Plan *plan) {
    const CatalogColumn *chosen = NULL;
    for (size_t i = 0; i < plan->column_count; i++) {
        const CatalogColumn *column = plan->columns[i].format.column;
        bool is_outside = plan->columns[i].is_written && !(plan->uses[i] & COLUMN_IN_IDENTITY);
        bool is_comparable = is_outside && column->type != PB__COLUMN__TYPE__VECTOR;
        if (is_comparable && (chosen == NULL || column->type < chosen->type))
            chosen = column;
    }
    if (chosen == NULL)
        return g_strdup("");
    return g_strdup_printf(" AND %s<=>%s", chosen->quoted_name, chosen->quoted_name);
}

static void plan_texts(Plan *plan, const Db *db) {
    bool has_alias = !db->is_mariadb && db->version >= MYSQL_ROW_ALIAS_VERSION;
    const char *alias = g_str_has_suffix(plan->target, ".`ringfeed_new`") ? "ringfeed_row" : "ringfeed_new";
    g_autoptr(GString) names = g_string_new(NULL);
    g_autoptr(GString) assignments = g_string_new(NULL);
    for (size_t i = 0; i < plan->column_count; i++) {
        if (!plan->columns[i].is_written)
            continue;
        const char *name = plan->columns[i].format.column->quoted_name;
        const char *comma = names->len == 0 ? "" : ",";
        g_string_append_printf(names, "%s%s", comma, name);
        if (has_alias)
            g_string_append_printf(assignments, "%s%s=%s.%s", comma, name, alias, name);
        else
            g_string_append_printf(assignments, "%s%s=VALUES(%s)", comma, name, name);
    }
    const CatalogKey *identity = catalog_identity(plan->catalog);
    bool has_primary_key = identity != NULL && identity->is_primary;
    plan->table_by_key = g_strconcat(plan->target, has_primary_key ? " FORCE INDEX (PRIMARY)" : "", NULL);
    plan->beyond_key = condition_beyond_key(plan);
    plan->column_names = g_strdup(names->str);
    plan->column_list =
        g_strdup_printf(" INTO %s (%s%s) ", plan->target, names->str, buffer_text(&plan->filler_names));
    plan->upsert_tail = g_strdup_printf("%s%s ON DUPLICATE KEY UPDATE %s", has_alias ? " AS " : "",
                                        has_alias ? alias : "", assignments->str);
}

/* Text would turn an ENUM's index into a name, a year of 0 into 2000, and lose the sign of a zero. */
static bool is_same_as_text(const CatalogColumn *column) {
    switch (column->type) {
    case PB__COLUMN__TYPE__FLOAT:
    case PB__COLUMN__TYPE__DOUBLE:
    case PB__COLUMN__TYPE__BIT:
    case PB__COLUMN__TYPE__YEAR:
        return false;
    default:
        return column->type <= PB__COLUMN__TYPE__BLOB && column_is_stored_plainly(column);
    }
}

/* Events have a value for each column of the target, and the server works none out. */
static BinlogTable *plan_binlog(const Plan *plan) {
    const CatalogTable *catalog = plan->catalog;
    if (!plan->is_exact || !plan->is_compactable || catalog->columns->len != plan->column_count)
        return NULL;
    g_autofree uint32_t *sources = g_new(uint32_t, plan->column_count);
    for (size_t i = 0; i < plan->column_count; i++) {
        if (catalog_column(catalog, i)->is_generated)
            return NULL;
        sources[i] = (uint32_t)plan_source_index(plan, catalog_column(catalog, i));
    }
    return binlog_table_new(plan->target, catalog, sources);
}

static void plan_shapes(Plan *plan) {
    plan->text_columns = ALL_COLUMNS;
    for (size_t i = 0; i < plan->column_count; i++) {
        const CatalogColumn *column = plan->columns[i].format.column;
        if (!plan->columns[i].is_written)
            continue;
        plan->text_columns &= is_same_as_text(column) ? ALL_COLUMNS : ~column_bit(i);
        plan->always_written |= column->updates_itself ? column_bit(i) : 0;
        plan->has_json |= column->type == PB__COLUMN__TYPE__JSON;
    }
    plan->binlog = plan_binlog(plan);
}

static void explain_absence(Db *db, GError **error) {
    if (db_errno(db) != DB_ERROR_NO_TABLE && db_errno(db) != DB_ERROR_NO_DATABASE)
        return;
    g_clear_error(error);
    fail(error,
         "%s lacks the table\nhint: Create it there with the rows that it had at the start position, or "
         "use --mode all with an empty target.",
         db->address->label);
}

static CatalogTable *read_target(Db *db, const char *span, GError **error) {
    g_autoptr(CatalogTable) catalog = catalog_read_table(db, span, error);
    if (catalog == NULL) {
        explain_absence(db, error);
    } else if (catalog->has_triggers) {
        fail(error, "the target's table has a trigger, whose effects would happen twice\nhint: Drop it "
                    "there; `ringfeed cutover` creates the source's triggers at the end.");
        return NULL;
    }
    return g_steal_pointer(&catalog);
}

static Pb__Table *unpack(Slice definition, GError **error) {
    Pb__Table *source = pb__table__unpack(NULL, definition.size, definition.data);
    if (source == NULL)
        fail(error, "the table's definition is damaged");
    return source;
}

static Pb__Table *name_source(Session *session, Plan *plan, GError **error) {
    g_autoptr(Pb__Table) logged = unpack(buffer_slice(&plan->definition), error);
    if (logged == NULL || !logged->lacks_names)
        return g_steal_pointer(&logged);
    plan->naming = naming_new(session, plan->table, logged, error);
    return plan->naming == NULL ? NULL : unpack(naming_definition(plan->naming), error);
}

static bool plan_columns(Plan *plan, const Pb__Table *source, GError **error) {
    plan->column_count = source->n_columns;
    plan->columns = g_new0(PlanColumn, source->n_columns);
    plan->uses = g_new0(uint8_t, source->n_columns);
    plan->before = g_new0(Cell, source->n_columns);
    plan->after = g_new0(Cell, source->n_columns);
    plan->is_exact = true;
    for (size_t i = 0; i < source->n_columns; i++) {
        if (!plan_column(plan, i, source->columns[i], error))
            return false;
    }
    plan_find_keys(plan);
    return true;
}

static Plan *plan_new(Session *session, const SinkTable *table, Slice definition, bool is_staged,
                      GError **error) {
    Db *db = session->db;
    g_autoptr(Plan) plan = g_new0(Plan, 1);
    plan->table = table;
    plan->target = is_staged ? stage_name(session->sink, table) : g_strdup(table->target);
    plan->is_staged = is_staged;
    plan->is_shared = table->is_shared && !is_staged;
    buffer_add_slice(&plan->definition, definition);
    if (plan->is_shared && !plan_read_shown_definition(db, plan, error)) {
        explain_absence(db, error);
        return NULL;
    }
    plan->catalog = read_target(db, plan->target, error);
    g_autoptr(Pb__Table) source = plan->catalog == NULL ? NULL : name_source(session, plan, error);
    if (source == NULL || !plan_columns(plan, source, error) || (plan->is_shared && !plan_share(plan, error)))
        return NULL;
    plan_texts(plan, db);
    plan->has_own_columns = !is_staged && has_own_columns(plan); /* A stage's only numbers its rows. */
    plan->is_exact &= !plan->has_own_columns;
    plan->is_compactable = is_compactable(plan) && !plan->has_zoned_columns;
    plan_shapes(plan);
    return g_steal_pointer(&plan);
}

typedef struct {
    GPtrArray *plans;
    char *doubted_key;
    int64_t doubted_since_us;
} TableCache;

static void cache_free(void *data) {
    TableCache *cache = data;
    g_ptr_array_unref(cache->plans);
    g_free(cache->doubted_key);
    g_free(cache);
}

static TableCache *cache_of(SinkTable *table) {
    if (table->cache == NULL) {
        TableCache *cache = g_new0(TableCache, 1);
        cache->plans = g_ptr_array_new_with_free_func(plan_free);
        table->cache = cache;
        table->free_cache = cache_free;
    }
    return table->cache;
}

/* A table has several plans only if its definition or its metadata changed on the source without a logged
 * DDL, or while it is being copied. */
Plan *plan_for(Session *session, SinkTable *table, Slice definition, bool is_staged, GError **error) {
    GPtrArray *plans = cache_of(table)->plans;
    for (guint i = 0; i < plans->len; i++) {
        Plan *plan = plans->pdata[i];
        if (plan->is_staged != is_staged || !slice_equal(buffer_slice(&plan->definition), definition))
            continue;
        if (!plan->is_stale)
            return plan;
        g_ptr_array_remove_index(plans, i);
        break;
    }
    Plan *plan = plan_new(session, table, definition, is_staged, error);
    if (plan != NULL)
        g_ptr_array_add(plans, plan);
    return plan;
}

void plans_forget(SinkTable *table) {
    g_ptr_array_set_size(cache_of(table)->plans, 0);
}

int64_t table_doubts_for_us(const SinkTable *table, const char *key) {
    TableCache *cache = cache_of((SinkTable *)table);
    int64_t now_us = g_get_monotonic_time();
    if (g_strcmp0(cache->doubted_key, key) != 0) {
        g_free(cache->doubted_key);
        cache->doubted_key = g_strdup(key);
        cache->doubted_since_us = now_us;
    }
    return now_us - cache->doubted_since_us;
}

Plan *plan_twin(const Plan *plan) {
    Plan *twin = g_memdup2(plan, sizeof *plan);
    twin->before = g_new0(Cell, plan->column_count);
    twin->after = g_new0(Cell, plan->column_count);
    return twin;
}

void plan_twin_free(Plan *twin) {
    g_free(twin->before);
    g_free(twin->after);
    g_free(twin);
}
