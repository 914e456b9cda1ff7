#include "appliance/sources/mysql/copy/seen_members.h"

#include "appliance/sources/mysql/copy/result_cells.h"
#include "sinks/mysql/client/table_definition.h"

enum {
    VALUES_PER_COLUMN = 2, /* Its number and its name. */
    SET_MEMBERS_MAX = 64,
};

typedef struct {
    guint index;
    const CatalogColumn *column;
    GPtrArray *members; /* GString, in the column's character set. */
    Slice comma;
} Doubted;

struct SeenMembers {
    GArray *columns; /* Doubted */
};

static void doubted_clear(void *doubted) {
    g_ptr_array_unref(((Doubted *)doubted)->members);
}

/* In the sets of varying width, no later byte of a character looks like one. */
static Slice comma_in(const char *charset) {
    if (g_strcmp0(charset, "utf32") == 0)
        return slice_of("\0\0\0,", 4);
    if (g_strcmp0(charset, "utf16le") == 0)
        return slice_of(",\0", 2);
    bool is_wide = g_strcmp0(charset, "utf16") == 0 || g_strcmp0(charset, "ucs2") == 0;
    return is_wide ? slice_of("\0,", 2) : slice_of_text(",");
}

SeenMembers *seen_members_new(Db *db, const CatalogTable *table, GError **error) {
    g_autoptr(SeenMembers) seen = g_new(SeenMembers, 1);
    seen->columns = g_array_new(false, false, sizeof(Doubted));
    g_array_set_clear_func(seen->columns, doubted_clear);
    for (guint i = 0; i < table->columns->len; i++) {
        const CatalogColumn *column = catalog_column(table, i);
        if (!table_definition_lacks_members(column))
            continue;
        Doubted doubted = {i, column, table_definition_members(db, column, error), comma_in(column->charset)};
        if (doubted.members == NULL)
            return NULL;
        g_array_append_val(seen->columns, doubted);
    }
    return g_steal_pointer(&seen);
}

void seen_members_free(SeenMembers *seen) {
    g_array_unref(seen->columns);
    g_free(seen);
}

void seen_members_add_sql(const SeenMembers *seen, Buffer *sql) {
    for (guint i = 0; i < seen->columns->len; i++) {
        const char *name = g_array_index(seen->columns, Doubted, i).column->quoted_name;
        buffer_printf(
            sql, ",CAST(" RESULT_TABLE_ALIAS ".%s AS UNSIGNED),CAST(" RESULT_TABLE_ALIAS ".%s AS BINARY)",
            name, name);
    }
}

static void set_member(const Doubted *doubted, uint64_t index, Slice name) {
    if (index < doubted->members->len)
        g_string_append_len(g_string_truncate(doubted->members->pdata[index], 0), (const char *)name.data,
                            (gssize)name.size);
}

static Slice take_last_name(Slice *names, Slice comma) {
    size_t start = names->size;
    while (start >= comma.size && memcmp(names->data + start - comma.size, comma.data, comma.size) != 0)
        start -= comma.size;
    Slice name = slice_of(names->data + start, names->size - start);
    names->size = start < comma.size ? 0 : start - comma.size;
    return name;
}

/* From the end, because an empty first member is printed without a comma. */
static void note_set(const Doubted *doubted, uint64_t mask, Slice names) {
    for (unsigned bit = SET_MEMBERS_MAX; bit-- > 0;) {
        if ((mask >> bit & 1) != 0)
            set_member(doubted, bit, take_last_name(&names, doubted->comma));
    }
}

void seen_members_note(SeenMembers *seen, char *const *values, const unsigned long *sizes, size_t count) {
    size_t next = count - (size_t)seen->columns->len * VALUES_PER_COLUMN;
    for (guint i = 0; i < seen->columns->len; i++, next += VALUES_PER_COLUMN) {
        const Doubted *doubted = &g_array_index(seen->columns, Doubted, i);
        if (values[next] == NULL || values[next + 1] == NULL)
            continue;
        uint64_t number = g_ascii_strtoull(values[next], NULL, 10);
        Slice name = slice_of(values[next + 1], sizes[next + 1]);
        if (doubted->column->type == PB__COLUMN__TYPE__SET)
            note_set(doubted, number, name);
        else if (number > 0)
            set_member(doubted, number - 1, name);
    }
}

void seen_members_fill(const SeenMembers *seen, Buffer *definition) {
    if (seen->columns->len == 0)
        return;
    g_autoptr(Pb__Table) table = pb__table__unpack(NULL, definition->size, definition->data);
    for (guint i = 0; i < seen->columns->len; i++) {
        const Doubted *doubted = &g_array_index(seen->columns, Doubted, i);
        table_definition_set_members(table->columns[doubted->index], doubted->members);
    }
    definition->size = 0;
    message_pack(table, definition);
}
