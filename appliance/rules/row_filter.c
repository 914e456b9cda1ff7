#include "appliance/rules/expression.h"
#include "appliance/rules/row_rules_private.h"
#include "appliance/rules/spelling.h"
#include "proto/span.h"

#include <inttypes.h>

typedef struct {
    const char *key;
    RowKind kind;
    bool reads_after;
    const char *text;
    Expression *expression;
} Condition;

struct RowFilter {
    const RowRules *rules;
    Pb__Table *table;
    char *span;
    EventSet ignored;
    GArray *conditions;
    bool *keeps; /* For each column. */
    bool cuts;
    Buffer definition;
    Cell *before; /* Of the row at hand. */
    Cell *after;
};

static void clear_condition(void *condition) {
    g_clear_pointer(&((Condition *)condition)->expression, expression_free);
}

void row_filter_free(RowFilter *filter) {
    if (filter == NULL)
        return;
    g_array_unref(filter->conditions);
    message_free(filter->table);
    g_free(filter->span);
    g_free(filter->keeps);
    buffer_free(&filter->definition);
    g_free(filter->before);
    g_free(filter->after);
    g_free(filter);
}

static bool blame(const RowFilter *filter, const Condition *condition, const char *verb, GError **error) {
    g_autofree char *quoted = spelling_quote(condition->text);
    g_prefix_error(error, "%s %s %s %s: ", condition->key, quoted, verb, filter->span);
    return false;
}

static bool add_conditions(RowFilter *filter, const Pb__EventFilter *message, GError **error) {
    Condition conditions[] = {
        {"ignore-insert-value-expr", ROW_INSERT, true, message->ignore_insert_value_expr, NULL},
        {"ignore-update-old-value-expr", ROW_UPDATE, false, message->ignore_update_old_value_expr, NULL},
        {"ignore-update-new-value-expr", ROW_UPDATE, true, message->ignore_update_new_value_expr, NULL},
        {"ignore-delete-value-expr", ROW_DELETE, false, message->ignore_delete_value_expr, NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        Condition *condition = &conditions[i];
        if (condition->text[0] == '\0')
            continue;
        condition->expression = expression_new(condition->text, filter->table, error);
        if (condition->expression == NULL)
            return blame(filter, condition, "does not fit", error);
        g_array_append_vals(filter->conditions, condition, 1);
    }
    return true;
}

static bool fail_damaged(const char *span, GError **error) {
    return fail(error,
                "a row or the definition of %s is damaged\nhint: Stop ringfeed, delete store/ in its data "
                "folder, and start it again.",
                span);
}

static bool select_columns(RowFilter *filter, GError **error) {
    const Pb__Table *table = filter->table;
    g_autofree Pb__Column **columns = g_new(Pb__Column *, table->n_columns);
    g_autofree uint32_t *new_indexes = g_new(uint32_t, table->n_columns);
    g_autofree uint32_t *key = g_new(uint32_t, table->n_primary_key);
    Pb__Table selected = *table;
    selected.columns = columns;
    selected.n_columns = 0;
    selected.primary_key = key;
    for (size_t i = 0; i < table->n_columns; i++) {
        filter->keeps[i] =
            row_rules_keep_column(filter->rules, table->database, table->name, table->columns[i]->name);
        new_indexes[i] = (uint32_t)selected.n_columns;
        if (filter->keeps[i])
            columns[selected.n_columns++] = table->columns[i];
    }
    for (size_t i = 0; i < table->n_primary_key; i++) {
        uint32_t index = table->primary_key[i];
        if (index >= table->n_columns)
            return fail_damaged(filter->span, error);
        g_autofree char *name = quote_name(table->columns[index]->name);
        if (!filter->keeps[index])
            return fail(error,
                        "a column selector cuts %s, which is part of the key of %s\nhint: Add it to the "
                        "selector's columns.",
                        name, filter->span);
        key[i] = new_indexes[index];
    }
    if (selected.n_columns == 0)
        return fail(error,
                    "a column selector cuts every column of %s\nhint: Start its columns with \"*\", or leave "
                    "the table out in filter.rules.",
                    filter->span);
    filter->cuts = selected.n_columns < table->n_columns;
    message_pack(&selected, &filter->definition);
    return true;
}

RowFilter *row_filter_new(const RowRules *rules, Slice definition, GError **error) {
    Pb__Table *table = pb__table__unpack(NULL, definition.size, definition.data);
    if (table == NULL) {
        fail_damaged("a table", error);
        return NULL;
    }
    g_autoptr(RowFilter) filter = g_new0(RowFilter, 1);
    filter->rules = rules;
    filter->table = table;
    filter->span = span_name(table->database, table->name);
    filter->conditions = g_array_new(false, false, sizeof(Condition));
    g_array_set_clear_func(filter->conditions, clear_condition);
    filter->keeps = g_new0(bool, table->n_columns);
    filter->before = g_new0(Cell, table->n_columns);
    filter->after = g_new0(Cell, table->n_columns);
    for (size_t i = 0; i < rules->config->n_event_filters; i++) {
        const EventRule *rule = &rules->events[i];
        if (!matcher_has_table(rule->tables, table->database, table->name))
            continue;
        filter->ignored |= rule->ignored;
        if (!add_conditions(filter, rule->message, error))
            return NULL;
    }
    return select_columns(filter, error) ? g_steal_pointer(&filter) : NULL;
}

Slice row_filter_definition(const RowFilter *filter) {
    return buffer_slice(&filter->definition);
}

static bool is_ignored_outright(const RowFilter *filter, const RowHeader *header) {
    EventKind event = header->kind == ROW_INSERT   ? EVENT_INSERT
                      : header->kind == ROW_UPDATE ? EVENT_UPDATE
                                                   : EVENT_DELETE;
    return (filter->ignored & EVENT_BIT(event)) != 0 ||
           ((header->flags & ROW_COPIED) == 0 &&
            row_rules_ignore_transaction(filter->rules, header->position.ts));
}

static bool read_images(RowFilter *filter, const Row *row) {
    size_t count = filter->table->n_columns;
    if ((row->header.kind != ROW_INSERT && !image_read(row->before, filter->before, count)) ||
        (row->header.kind != ROW_DELETE && !image_read(row->after, filter->after, count)))
        return false;
    /* What an update's new image leaves out has not changed. */
    for (size_t i = 0; row->header.kind == ROW_UPDATE && i < count; i++) {
        if (filter->after[i].kind == CELL_ABSENT)
            filter->after[i] = filter->before[i];
    }
    return true;
}

static bool any_condition_holds(RowFilter *filter, const Row *row, bool *holds, GError **error) {
    bool are_read = false;
    for (guint i = 0; i < filter->conditions->len && !*holds; i++) {
        const Condition *condition = &g_array_index(filter->conditions, Condition, i);
        if (condition->kind != row->header.kind)
            continue;
        if (!are_read && !read_images(filter, row))
            return fail_damaged(filter->span, error);
        are_read = true;
        const Cell *cells = condition->reads_after ? filter->after : filter->before;
        if (!expression_holds(condition->expression, cells, holds, error)) {
            g_autofree char *verb =
                g_strdup_printf("has no sure answer at ts %" PRIu64 " for a row of", row->header.position.ts);
            return blame(filter, condition, verb, error);
        }
    }
    return true;
}

/* *has_value tells whether any cell that it adds is not absent. */
static bool add_image(const RowFilter *filter, Slice image, Buffer *out, bool *has_value) {
    *has_value = !filter->cuts;
    if (!filter->cuts || image.size == 0) {
        buffer_add_slice(out, image);
        return true;
    }
    for (size_t i = 0; i < filter->table->n_columns; i++) {
        Cell cell;
        if (!cell_next(&image, &cell))
            return false;
        if (filter->keeps[i]) {
            buffer_add_slice(out, cell.whole);
            *has_value |= cell.kind != CELL_ABSENT;
        }
    }
    return image.size == 0;
}

bool row_filter_apply(RowFilter *filter, const Row *row, Buffer *out, GError **error) {
    bool is_ignored = is_ignored_outright(filter, &row->header);
    if (!any_condition_holds(filter, row, &is_ignored, error))
        return false;
    if (is_ignored)
        return true;
    size_t start = row_start(out);
    bool has_value = false;
    bool is_whole = add_image(filter, row->before, out, &has_value);
    size_t after_start = out->size;
    is_whole = is_whole && add_image(filter, row->after, out, &has_value);
    row_finish(out, start, after_start, row->header);
    /* A minimal update that sets only columns that are cut has nothing left to say. */
    if (!is_whole || (row->header.kind == ROW_UPDATE && !has_value))
        out->size = start;
    return is_whole || fail_damaged(filter->span, error);
}
