#include "appliance/migration/verify_scope.h"

#include "appliance/migration/table_list.h"
#include "proto/span.h"

/* A MERGE or FEDERATED table only shows other tables' rows. */
#define TABLES                                                                                               \
    "SELECT table_schema, table_name, table_type <> 'SEQUENCE' AND engine IN (SELECT engine FROM "           \
    "information_schema.engines WHERE transactions = 'YES') FROM information_schema.tables WHERE "           \
    "table_type NOT IN ('VIEW', 'TEMPORARY') AND UPPER(IFNULL(engine, '')) NOT IN ('MRG_MYISAM', "           \
    "'FEDERATED') AND table_schema " IS_REPLICATED

typedef struct {
    char *const *patterns;
    bool folds_case;
    GHashTable *matched_patterns;
    GHashTable *seen;
    GPtrArray *transactional;
    GPtrArray *others;
} Gathering;

static bool is_wanted(Gathering *gathering, const char *database, const char *name, const char *span) {
    g_autofree char *plain = g_strconcat(database, ".", name, NULL);
    bool is_matched = gathering->patterns == NULL;
    for (char *const *pattern = gathering->patterns; pattern != NULL && *pattern != NULL; pattern++) {
        if (g_str_equal(*pattern, span) || g_pattern_match_simple(*pattern, plain)) {
            g_hash_table_add(gathering->matched_patterns, *pattern);
            is_matched = true;
        }
    }
    return is_matched;
}

static bool gather(Gathering *gathering, Db *db, GError **error) {
    g_autoptr(DbRows) rows = db_query(db, error, TABLES);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        g_autofree char *span = span_name(row[0], row[1]);
        if (is_wanted(gathering, row[0], row[1], span) &&
            g_hash_table_add(gathering->seen, gathering->folds_case ? span_fold(span) : g_strdup(span)))
            g_ptr_array_add(db_number(row[2]) != 0 ? gathering->transactional : gathering->others,
                            g_steal_pointer(&span));
    }
    return true;
}

static bool require_matches(const Gathering *gathering, GError **error) {
    for (char *const *pattern = gathering->patterns; pattern != NULL && *pattern != NULL; pattern++) {
        if (!g_hash_table_contains(gathering->matched_patterns, *pattern))
            return fail(error,
                        "no table on either server matches --table %s\nhint: Write it as DATABASE.TABLE; * "
                        "stands for any text.",
                        *pattern);
    }
    return true;
}

static int by_name(const void *first, const void *second) {
    return strcmp(*(char *const *)first, *(char *const *)second);
}

bool verify_scope_read(Db *source, Db *target, char *const *patterns, VerifyScope *scope, GError **error) {
    g_autofree char *folding = db_value(target, error, "SELECT @@lower_case_table_names");
    g_autoptr(GHashTable) matched_patterns = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) transactional = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
    Gathering gathering = {patterns, db_number(folding) != 0, matched_patterns, seen, transactional, others};
    if (folding == NULL || !gather(&gathering, source, error) || !gather(&gathering, target, error) ||
        !require_matches(&gathering, error))
        return false;
    g_ptr_array_sort(transactional, by_name);
    g_ptr_array_sort(others, by_name);
    scope->transactional_count = transactional->len;
    scope->spans = g_steal_pointer(&transactional);
    g_ptr_array_extend_and_steal(scope->spans, g_steal_pointer(&others));
    return true;
}

void verify_scope_clear(VerifyScope *scope) {
    g_clear_pointer(&scope->spans, g_ptr_array_unref);
}
