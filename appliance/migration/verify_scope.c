#include "appliance/migration/verify_scope.h"

#include "appliance/migration/table_list.h"
#include "proto/span.h"
#include "sinks/mysql/foreign_keys.h"

/* A MERGE or FEDERATED table only shows other tables' rows. */
#define TABLES                                                                                               \
    "SELECT table_schema, table_name, table_type <> 'SEQUENCE' AND engine IN (SELECT engine FROM "           \
    "information_schema.engines WHERE transactions = 'YES') FROM information_schema.tables WHERE "           \
    "table_type NOT IN ('VIEW', 'TEMPORARY') AND UPPER(IFNULL(engine, '')) NOT IN ('MRG_MYISAM', "           \
    "'FEDERATED') AND table_schema " IS_REPLICATED

typedef struct {
    const Endpoints *endpoints;
    char *const *patterns;
    bool folds_case;
    VerifyTurn *turn;
    GHashTable *seen;    /* The target's names. */
    GHashTable *inexact; /* Of those, the ones that filters may make differ. */
    GPtrArray *excused;
    GPtrArray *transactional;
    GPtrArray *others;
} Gathering;

bool verify_scope_matches(char *const *patterns, const char *span, GHashTable *matched_patterns) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    span_split(span, &database, &name);
    g_autofree char *plain = g_strconcat(database, ".", name, NULL);
    bool is_matched = patterns == NULL;
    for (char *const *pattern = patterns; pattern != NULL && *pattern != NULL; pattern++) {
        if (g_str_equal(*pattern, span) || g_pattern_match_simple(*pattern, plain)) {
            g_hash_table_add(matched_patterns, *pattern);
            is_matched = true;
        }
    }
    return is_matched;
}

static char *key_of(const Gathering *gathering, const char *target) {
    return gathering->folds_case ? span_fold(target) : g_strdup(target);
}

static void consider(Gathering *gathering, const char *database, const char *name, bool has_transactions) {
    const Endpoints *endpoints = gathering->endpoints;
    g_autofree char *span = span_name(database, name);
    g_autofree char *target = table_rules_route_span(endpoints->tables, span);
    if (!endpoints_take_table(endpoints, span))
        return;
    g_autofree char *key = key_of(gathering, target);
    bool is_new = g_hash_table_add(gathering->seen, key_of(gathering, target));
    bool is_excused = (row_rules_effects(endpoints->rows, database, name) & ROWS_DROP_CHANGES) != 0;
    if (is_excused)
        g_hash_table_add(gathering->inexact, key_of(gathering, target));
    if (g_hash_table_contains(gathering->turn->foreign_targets, key) ||
        !verify_scope_matches(gathering->patterns, span, gathering->turn->matched_patterns) || !is_new)
        return;
    g_ptr_array_add(is_excused         ? gathering->excused
                    : has_transactions ? gathering->transactional
                                       : gathering->others,
                    g_steal_pointer(&span));
}

/* A table that only the target has is the changefeed's if one of the source would have come there. A new
 * one may be another source's. */
static void consider_on_target(Gathering *gathering, const char *target, bool has_transactions) {
    GHashTable *older_targets = gathering->turn->older_targets;
    if (older_targets != NULL && !g_hash_table_contains(older_targets, target))
        return;
    g_autofree char *span = table_rules_find_source(gathering->endpoints->tables, target, NULL);
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (span != NULL && span_split(span, &database, &name))
        consider(gathering, database, name, has_transactions);
}

static bool gather(Gathering *gathering, DbSide side, Db *db, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, TABLES);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        g_autofree char *span = span_name(row[0], row[1]);
        if (side == DB_SOURCE)
            consider(gathering, row[0], row[1], db_number(row[2]) != 0);
        else
            consider_on_target(gathering, span, db_number(row[2]) != 0);
    }
    return true;
}

static bool require_matches(const Gathering *gathering, GError **error) {
    for (char *const *pattern = gathering->patterns; pattern != NULL && *pattern != NULL; pattern++) {
        if (gathering->turn->is_last && !g_hash_table_contains(gathering->turn->matched_patterns, *pattern))
            return fail(
                error,
                "no table on either server matches --table %s\nhint: Write it as DATABASE.TABLE, with the "
                "source's names, for a table that the changefeed takes; * stands for any text.",
                *pattern);
    }
    return true;
}

/* A change that a filter drops does not cascade on the target either. */
static bool follow_cascades(Gathering *gathering, Db *target, GError **error) {
    g_autoptr(GArray) keys = foreign_keys_new();
    if (g_hash_table_size(gathering->inexact) > 0 && !foreign_keys_read(target, NULL, keys, error))
        return false;
    for (bool may_spread = true; may_spread;) {
        may_spread = false;
        for (guint i = 0; i < keys->len; i++) {
            const ForeignKey *key = &g_array_index(keys, ForeignKey, i);
            g_autofree char *parent = key_of(gathering, key->parent);
            if (key->cascades && g_hash_table_contains(gathering->inexact, parent))
                may_spread |= g_hash_table_add(gathering->inexact, key_of(gathering, key->child));
        }
    }
    return true;
}

static GHashTable *find_inexact(const Gathering *gathering, const GPtrArray *spans) {
    GHashTable *found = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < spans->len; i++) {
        g_autofree char *target = table_rules_route_span(gathering->endpoints->tables, spans->pdata[i]);
        g_autofree char *key = key_of(gathering, target);
        if (g_hash_table_contains(gathering->inexact, key))
            g_hash_table_add(found, spans->pdata[i]);
    }
    return found;
}

static int by_name(const void *first, const void *second) {
    return strcmp(*(char *const *)first, *(char *const *)second);
}

static void add_copy_of_key(void *key, void *value, void *set) {
    (void)value;
    g_hash_table_add(set, g_strdup(key));
}

bool verify_scope_read(const Endpoints *endpoints, Db *source, Db *target, char *const *patterns,
                       VerifyTurn *turn, VerifyScope *scope, GError **error) {
    g_autofree char *folding = db_value(target, error, "SELECT @@lower_case_table_names");
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) transactional = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) excused = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) inexact = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Gathering gathering = {.endpoints = endpoints,
                           .patterns = patterns,
                           .folds_case = db_number(folding) != 0,
                           .turn = turn,
                           .seen = seen,
                           .inexact = inexact,
                           .excused = excused,
                           .transactional = transactional,
                           .others = others};
    if (folding == NULL || !gather(&gathering, DB_SOURCE, source, error) ||
        !gather(&gathering, DB_TARGET, target, error) || !require_matches(&gathering, error) ||
        !follow_cascades(&gathering, target, error))
        return false;
    g_ptr_array_sort(transactional, by_name);
    g_ptr_array_sort(others, by_name);
    g_ptr_array_sort(excused, by_name);
    scope->excused = g_steal_pointer(&excused);
    scope->transactional_count = transactional->len;
    scope->spans = g_steal_pointer(&transactional);
    g_ptr_array_extend_and_steal(scope->spans, g_steal_pointer(&others));
    scope->below_filters = find_inexact(&gathering, scope->spans);
    g_hash_table_foreach(seen, add_copy_of_key, turn->foreign_targets);
    return true;
}

void verify_scope_clear(VerifyScope *scope) {
    g_clear_pointer(&scope->below_filters, g_hash_table_unref);
    g_clear_pointer(&scope->spans, g_ptr_array_unref);
    g_clear_pointer(&scope->excused, g_ptr_array_unref);
}
