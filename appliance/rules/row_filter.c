#include "appliance/rules/expression.h"
#include "appliance/rules/row_rules_private.h"
#include "appliance/rules/spelling.h"
#include "proto/span.h"

#include <inttypes.h>

enum {
    COLLATION_UTF8MB4 = 45,
    NAME_BYTES_MAX = 256,
};

typedef struct {
    const char *key;
    RowKind kind;
    bool reads_after;
    const char *text;
    Expression *expression; /* NULL if it never holds. */
    bool spares_copy;
    bool needs_next; /* The row is ignored only if the next condition holds too. */
} Condition;

struct RowFilter {
    const RowRules *rules;
    Pb__Table *table;
    char *span;
    EventSet ignored;
    EventSet stopping;
    bool ignores_copy;
    GArray *conditions;
    bool *keeps; /* For each column. */
    bool cuts;
    Buffer added_cells; /* The extract columns, which end every image. */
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
    buffer_free(&filter->added_cells);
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

static bool bind_condition(const RowFilter *filter, const Pb__EventFilter *message, Condition *condition,
                           GError **error) {
    condition->spares_copy = message->binlog_only;
    if (message->allow_missing_columns && expression_misses_column(condition->text, filter->table)) {
        g_autofree char *quoted = spelling_quote(condition->text);
        g_warning("%s lacks a column of the condition %s, which therefore ignores no row", filter->span,
                  quoted);
        return true;
    }
    condition->expression = expression_new(condition->text, filter->table, error);
    return condition->expression != NULL || blame(filter, condition, "does not fit", error);
}

static bool add_conditions(RowFilter *filter, const Pb__EventFilter *message, GError **error) {
    Condition conditions[] = {
        {"ignore-insert-value-expr", ROW_INSERT, true, .text = message->ignore_insert_value_expr},
        {"ignore-update-old-value-expr", ROW_UPDATE, false, .text = message->ignore_update_old_value_expr,
         .needs_next = message->match_both_values && message->ignore_update_new_value_expr[0] != '\0'},
        {"ignore-update-new-value-expr", ROW_UPDATE, true, .text = message->ignore_update_new_value_expr},
        {"ignore-delete-value-expr", ROW_DELETE, false, .text = message->ignore_delete_value_expr},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++) {
        Condition *condition = &conditions[i];
        if (condition->text[0] == '\0')
            continue;
        if (!bind_condition(filter, message, condition, error))
            return false;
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

static bool check_added_name(const RowFilter *filter, const Pb__Table *selected, const char *name,
                             GError **error) {
    g_autofree char *quoted = quote_name(name);
    for (size_t i = 0; i < selected->n_columns; i++) {
        if (g_ascii_strcasecmp(selected->columns[i]->name, name) == 0)
            return fail(error,
                        "a route extracts into %s, which is a column of %s already\n"
                        "hint: Choose another target-column.",
                        quoted, filter->span);
    }
    return true;
}

/* Shards may use the same keys, so only with its extract columns does a key tell a row from all others. */
static bool pack_definition(RowFilter *filter, Pb__Table selected, const GArray *extracted, GError **error) {
    g_autofree Pb__Column *added = g_new(Pb__Column, extracted->len);
    for (guint i = 0; i < extracted->len; i++) {
        const Extracted *column = &g_array_index(extracted, Extracted, i);
        if (!check_added_name(filter, &selected, column->column, error))
            return false;
        pb__column__init(&added[i]);
        added[i].name = column->column;
        /* A CHAR fits any string column of the target, but cannot end in a space. */
        added[i].type =
            g_str_has_suffix(column->value, " ") ? PB__COLUMN__TYPE__VARCHAR : PB__COLUMN__TYPE__CHAR;
        added[i].collation = COLLATION_UTF8MB4;
        added[i].length = (uint32_t)MAX(NAME_BYTES_MAX, strlen(column->value));
        if (selected.n_primary_key > 0)
            selected.primary_key[selected.n_primary_key++] = (uint32_t)selected.n_columns;
        selected.columns[selected.n_columns++] = &added[i];
        cell_add_bytes(&filter->added_cells, CELL_BYTES, slice_of_text(column->value));
    }
    message_pack(&selected, &filter->definition);
    return true;
}

static bool select_columns(RowFilter *filter, GError **error) {
    const Pb__Table *table = filter->table;
    g_autoptr(GArray) extracted = row_rules_extracted(filter->rules, table->database, table->name);
    g_autofree Pb__Column **columns = g_new(Pb__Column *, table->n_columns + extracted->len);
    g_autofree uint32_t *new_indexes = g_new(uint32_t, table->n_columns);
    g_autofree uint32_t *key = g_new(uint32_t, table->n_primary_key + extracted->len);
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
    return pack_definition(filter, selected, extracted, error);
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
        filter->stopping |= rule->stopping;
        filter->ignores_copy |= (rule->ignored & EVENT_BIT(EVENT_INSERT)) != 0 && !rule->message->binlog_only;
        if (!add_conditions(filter, rule->message, error))
            return NULL;
    }
    return select_columns(filter, error) ? g_steal_pointer(&filter) : NULL;
}

Slice row_filter_definition(const RowFilter *filter) {
    return buffer_slice(&filter->definition);
}

static EventSet event_of(const RowHeader *header) {
    return EVENT_BIT(header->kind == ROW_INSERT   ? EVENT_INSERT
                     : header->kind == ROW_UPDATE ? EVENT_UPDATE
                                                  : EVENT_DELETE);
}

static bool is_ignored_outright(const RowFilter *filter, const RowHeader *header) {
    if ((header->flags & ROW_COPIED) != 0)
        return filter->ignores_copy;
    return (filter->ignored & event_of(header)) != 0 ||
           row_rules_ignore_transaction(filter->rules, header->position.ts);
}

static bool check_not_stopping(const RowFilter *filter, const RowHeader *header, GError **error) {
    static const char *const changes[] = {
        [ROW_INSERT] = "an insert", [ROW_UPDATE] = "an update", [ROW_DELETE] = "a delete"};
    return (header->flags & ROW_COPIED) != 0 || (filter->stopping & event_of(header)) == 0 ||
           fail(error,
                "an event filter stops the changefeed at %s\nhint: To apply it, take the event out of the "
                "filter that stops at it; to leave it out, add a filter that ignores it.",
                changes[header->kind]);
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
        if (condition->kind != row->header.kind ||
            (condition->spares_copy && (row->header.flags & ROW_COPIED) != 0))
            continue;
        if (!are_read && !read_images(filter, row))
            return fail_damaged(filter->span, error);
        are_read = true;
        const Cell *cells = condition->reads_after ? filter->after : filter->before;
        if (condition->expression != NULL && !expression_holds(condition->expression, cells, holds, error)) {
            g_autofree char *verb =
                g_strdup_printf("has no sure answer at ts %" PRIu64 " for a row of", row->header.position.ts);
            return blame(filter, condition, verb, error);
        }
        if (condition->needs_next) { /* The next one decides, unless this has failed. */
            i += !*holds;
            *holds = false;
        }
    }
    return true;
}

/* *has_value tells whether any cell that it adds is not absent. */
static bool add_kept_cells(const RowFilter *filter, Slice image, Buffer *out, bool *has_value) {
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

static bool add_image(const RowFilter *filter, Slice image, Buffer *out, bool *has_value) {
    bool is_whole = add_kept_cells(filter, image, out, has_value);
    if (image.size > 0 && filter->added_cells.size > 0)
        buffer_add_slice(out, buffer_slice(&filter->added_cells));
    return is_whole;
}

bool row_filter_apply(RowFilter *filter, const Row *row, Buffer *out, GError **error) {
    bool is_ignored = is_ignored_outright(filter, &row->header);
    if (!any_condition_holds(filter, row, &is_ignored, error))
        return false;
    if (is_ignored)
        return true;
    if (!check_not_stopping(filter, &row->header, error))
        return false;
    size_t start = row_start(out);
    bool has_value = false;
    bool is_whole = add_image(filter, row->before, out, &has_value);
    size_t after_start = out->size;
    is_whole = is_whole && add_image(filter, row->after, out, &has_value);
    row_finish(out, start, after_start, row->header);
    row_add_origin(out, start, row->origin);
    /* A minimal update that sets only columns that are cut has nothing left to say. */
    if (!is_whole || (row->header.kind == ROW_UPDATE && !has_value))
        out->size = start;
    return is_whole || fail_damaged(filter->span, error);
}
