#include "sinks/mysql/plan_keys.h"

int plan_source_index(const Plan *plan, const CatalogColumn *column) {
    for (size_t i = 0; i < plan->column_count; i++) {
        if (plan->columns[i].format.column == column)
            return (int)i;
    }
    return -1;
}

/* False if the rows do not show the key's whole value. */
static bool mark_key(Plan *plan, const CatalogKey *key, ColumnUse use) {
    bool is_shown = !key->has_expression;
    for (guint i = 0; i < key->columns->len; i++) {
        const CatalogColumn *column = catalog_column(plan->catalog, g_array_index(key->columns, guint, i));
        int index = plan_source_index(plan, column);
        is_shown &= index >= 0 && (use == COLUMN_IN_IDENTITY || !column->is_generated);
        if (index >= 0 && !column->is_row_end)
            plan->uses[index] |= use;
    }
    return is_shown;
}

static void mark_uses(Plan *plan) {
    /* A MERGE table's keys are unique only within each member. */
    const CatalogKey *identity = plan->catalog->is_merge ? NULL : catalog_identity(plan->catalog);
    if (identity != NULL && !mark_key(plan, identity, COLUMN_IN_IDENTITY))
        memset(plan->uses, 0, plan->column_count);
    bool any_column_may_matter = false;
    for (guint i = 0; i < plan->catalog->unique_keys->len; i++) {
        const CatalogKey *key = plan->catalog->unique_keys->pdata[i];
        if (key != identity && !mark_key(plan, key, COLUMN_IN_OTHER_UNIQUE_KEY))
            any_column_may_matter = true;
    }
    for (size_t i = 0; i < plan->column_count; i++) {
        plan->uses[i] |= any_column_may_matter ? COLUMN_IN_OTHER_UNIQUE_KEY : 0;
        plan->identity_size += (plan->uses[i] & COLUMN_IN_IDENTITY) != 0;
    }
}

static UniqueKey describe_key(const Plan *plan, const CatalogKey *key) {
    UniqueKey described = {.parts = g_new(UniquePart, key->columns->len), .is_hidden = key->has_expression};
    for (guint i = 0; i < key->columns->len; i++) {
        const CatalogColumn *column = catalog_column(plan->catalog, g_array_index(key->columns, guint, i));
        int index = plan_source_index(plan, column);
        if (index < 0 || column->is_generated)
            described.is_hidden = true;
        else
            described.parts[described.part_count++] = (UniquePart){
                (uint32_t)index, g_array_index(key->prefixes, guint, i), key_match_of(column->collation)};
    }
    return described;
}

static void unique_key_clear(void *data) {
    g_free(((UniqueKey *)data)->parts);
}

void plan_find_keys(Plan *plan) {
    mark_uses(plan);
    plan->keys = g_array_new(false, false, sizeof(UniqueKey));
    g_array_set_clear_func(plan->keys, unique_key_clear);
    for (guint i = 0; i < plan->catalog->unique_keys->len; i++) {
        UniqueKey key = describe_key(plan, plan->catalog->unique_keys->pdata[i]);
        g_array_append_val(plan->keys, key);
    }
}
