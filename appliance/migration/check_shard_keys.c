/* Whether two shards may write the same key: they count up the same numbers, or their ranges overlap now. */
#include "appliance/migration/check_shards_private.h"
#include "appliance/sources/mysql/copy/result_cells.h"

#include <stdlib.h>

#define SUBJECT "shard keys"
#define KEY_HINT                                                                                             \
    "hint: Two rows with one key stop the changefeed. Unless the application rules that out, create the "    \
    "target's table with an extract column in each unique key."

/* What one shard has in the first column of a key. */
typedef struct {
    const Shard *shard;
    char *origin; /* The values of the key's extract columns. Shards of different origins cannot collide. */
    char *least;  /* NULL for an empty shard. */
    char *greatest;
    bool counts_up; /* The key is an AUTO_INCREMENT column alone. */
    uint64_t increment;
    uint64_t offset;
} KeyUse;

typedef struct {
    ShardCheck *check;
    const ShardGroup *group;
    const CatalogTable *table;
    const CatalogKey *key;
    const CatalogColumn *lead; /* Its first column that is no extract column. */
    guint own_column_count;
} KeyCheck;

static void key_use_clear(void *data) {
    KeyUse *use = data;
    g_free(use->origin);
    g_free(use->least);
    g_free(use->greatest);
}

static const CatalogColumn *key_column(const KeyCheck *key_check, guint number) {
    return catalog_column(key_check->table, g_array_index(key_check->key->columns, guint, number));
}

static const char *extracted_value(const GArray *extracted, const CatalogColumn *column) {
    for (guint i = 0; i < extracted->len; i++) {
        if (g_ascii_strcasecmp(g_array_index(extracted, Extracted, i).column, column->name) == 0)
            return g_array_index(extracted, Extracted, i).value;
    }
    return NULL;
}

/* Also finds the lead column. The caller frees it. */
static char *read_origin(KeyCheck *key_check, const Shard *shard) {
    g_autoptr(GArray) extracted = shard_extracted(key_check->check->legs, shard);
    GString *origin = g_string_new(NULL);
    key_check->own_column_count = 0;
    for (guint i = 0; i < key_check->key->columns->len; i++) {
        const char *value = extracted_value(extracted, key_column(key_check, i));
        if (value != NULL)
            g_string_append_printf(origin, "%zu:%s", strlen(value), value);
        else if (key_check->own_column_count++ == 0)
            key_check->lead = key_column(key_check, i);
    }
    return g_string_free(origin, false);
}

static bool is_number(const CatalogColumn *column) {
    CellKind kind = result_cell_kind(column);
    return kind == CELL_INT || kind == CELL_UINT || kind == CELL_DECIMAL || kind == CELL_DOUBLE;
}

static bool read_counter(Db *db, const CatalogColumn *column, KeyUse *use, GError **error) {
    g_autoptr(DbRows) columns =
        db_query(db, error, "SHOW COLUMNS FROM %s WHERE Extra LIKE '%%auto_increment%%'", use->shard->span);
    g_autoptr(DbRows) steps =
        columns == NULL
            ? NULL
            : db_query(db, error, "SELECT @@global.auto_increment_increment, @@global.auto_increment_offset");
    MYSQL_ROW step = steps == NULL ? NULL : mysql_fetch_row(steps);
    if (step == NULL)
        return steps != NULL;
    MYSQL_ROW counter = mysql_fetch_row(columns);
    use->counts_up = counter != NULL && g_ascii_strcasecmp(counter[0], column->name) == 0;
    use->increment = MAX(db_number(step[0]), 1);
    use->offset = db_number(step[1]);
    return true;
}

/* Other values than numbers are compared as lower-case text. */
static bool read_use(const KeyCheck *key_check, KeyUse *use, GError **error) {
    Db *db = key_check->check->sources[use->shard->leg_number];
    const CatalogColumn *lead = key_check->lead;
    const char *spelling = is_number(lead) ? "" : lead->charset != NULL ? "LOWER" : "HEX";
    g_autoptr(DbRows) rows = db_query(db, error, "SELECT %s(MIN(%s)), %s(MAX(%s)) FROM %s", spelling,
                                      lead->quoted_name, spelling, lead->quoted_name, use->shard->span);
    MYSQL_ROW row = rows == NULL ? NULL : mysql_fetch_row(rows);
    if (row == NULL)
        return rows != NULL;
    use->least = g_strdup(row[0]);
    use->greatest = g_strdup(row[1]);
    return key_check->own_column_count > 1 || read_counter(db, lead, use, error);
}

static bool is_at_most(const KeyCheck *key_check, const char *one, const char *other) {
    return is_number(key_check->lead) ? strtold(one, NULL) <= strtold(other, NULL) : strcmp(one, other) <= 0;
}

static bool count_apart(const KeyUse *one, const KeyUse *other) {
    return one->counts_up && other->counts_up && one->increment == other->increment &&
           one->offset % one->increment != other->offset % other->increment;
}

/* Why the two may collide, or NULL. */
static const char *hazard_between(const KeyCheck *key_check, const KeyUse *one, const KeyUse *other) {
    if (!g_str_equal(one->origin, other->origin) || count_apart(one, other))
        return NULL;
    if (one->least != NULL && other->least != NULL && is_at_most(key_check, one->least, other->greatest) &&
        is_at_most(key_check, other->least, one->greatest))
        return "have overlapping ranges of";
    return one->counts_up && other->counts_up ? "each count up their own AUTO_INCREMENT" : NULL;
}

static void report_first_hazard(const KeyCheck *key_check, const GArray *uses) {
    ShardCheck *check = key_check->check;
    for (guint second = 1; second < uses->len; second++) {
        for (guint first = 0; first < second; first++) {
            const KeyUse *one = &g_array_index(uses, KeyUse, first);
            const KeyUse *other = &g_array_index(uses, KeyUse, second);
            const char *hazard = hazard_between(key_check, one, other);
            if (hazard == NULL)
                continue;
            g_autofree char *one_name = shard_describe(check->legs, one->shard);
            g_autofree char *other_name = shard_describe(check->legs, other->shard);
            findings_add(check->findings, FINDING_WARNING, SUBJECT,
                         "%s and %s %s %s, and so may write the same key of %s\n" KEY_HINT, one_name,
                         other_name, hazard, key_check->lead->quoted_name, key_check->group->target);
            return;
        }
    }
}

static bool check_key(KeyCheck *key_check, const CatalogTable *shard_table, GError **error) {
    g_autoptr(GArray) uses = g_array_new(false, true, sizeof(KeyUse));
    g_array_set_clear_func(uses, key_use_clear);
    g_array_set_size(uses, key_check->group->shards->len);
    for (guint i = 0; i < uses->len; i++) {
        KeyUse *use = &g_array_index(uses, KeyUse, i);
        use->shard = shard_at(key_check->group, i);
        use->origin = read_origin(key_check, use->shard);
        /* A column that only the target has, such as a counter of its own, keeps the rows apart. */
        if (key_check->lead == NULL || catalog_find_column(shard_table, key_check->lead->name) < 0)
            return true;
        if (!read_use(key_check, use, error))
            return false;
    }
    report_first_hazard(key_check, uses);
    return true;
}

bool check_shard_keys(ShardCheck *check, const ShardGroup *group, const CatalogTable *shard_table,
                      const CatalogTable *merged, GError **error) {
    for (guint i = 0; i < merged->unique_keys->len; i++) {
        KeyCheck key_check = {
            .check = check, .group = group, .table = merged, .key = merged->unique_keys->pdata[i]};
        if (!check_key(&key_check, shard_table, error))
            return false;
    }
    return true;
}
