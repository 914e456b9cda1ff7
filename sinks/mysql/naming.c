#include "sinks/mysql/naming.h"

#include "proto/charset.h"
#include "sinks/mysql/client/table_definition.h"
#include "sinks/mysql/column_fit.h"
#include "sinks/mysql/shards.h"

#include <inttypes.h>

#define KEEP_IN_STEP                                                                                         \
    "hint: The source logged these rows without names, so the columns go by position. Give that table "      \
    "exactly the columns that the source's had then, and start again. With binlog_row_metadata=FULL on "     \
    "the source, later rows go by name."

enum {
    COLLATION_UTF8MB4_BIN = 46
};

/* What a cell needs, now that its column is known. */
typedef struct {
    enum {
        MEND_NOTHING,
        MEND_SIGN,    /* `limit` has the bits of the column's width. */
        MEND_PADDING, /* Up to `limit` bytes. */
        MEND_MEMBERS, /* Only checks that it is at most `limit`. */
    } kind;
    uint64_t limit;
} Mend;

struct Naming {
    const char *model_name;
    Buffer definition;
    size_t column_count;
    Mend *mends;
    bool has_mends;
    LateFilter *filter; /* May be NULL. */
    Buffer mended;      /* A row on its way to the filter. */
};

/* A table's columns that the source has too, as its catalog and as a table map would give them. */
typedef struct {
    const char *name; /* For a message. */
    CatalogTable *catalog;
    Pb__Table *described;
    GArray *places; /* guint, into both */
} Model;

static void model_clear(Model *model) {
    g_clear_pointer(&model->catalog, catalog_table_free);
    message_free(model->described);
    g_clear_pointer(&model->places, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Model, model_clear)

static bool model_read(Session *session, const SinkTable *table, Model *model, GError **error) {
    const SinkHelp *help = session->sink->sink.help;
    Db *db = session->db;
    if (table->is_shared && !shard_read_catalog(session, table, &model->catalog, error))
        return false;
    model->name = model->catalog != NULL ? "its definition as a shard" : "its table on the target";
    if (model->catalog == NULL)
        model->catalog = catalog_read_table(db, table->target, error);
    g_autoptr(Collations) collations = model->catalog == NULL ? NULL : collations_read(db, error);
    g_auto(Buffer) packed = {0};
    if (collations == NULL ||
        !table_definition_pack(db, collations, table->span, model->catalog, NULL, &packed, error))
        return false;
    model->described = pb__table__unpack(NULL, packed.size, packed.data);
    model->places = g_array_new(false, false, sizeof(guint));
    for (guint i = 0; i < model->catalog->columns->len; i++) {
        if (help == NULL || !help->adds_column(help, table, catalog_column(model->catalog, i)->name))
            g_array_append_val(model->places, i);
    }
    return true;
}

/* MariaDB's JSON is a LONGTEXT. */
static bool is_json(const Pb__Column *column) {
    return column->type == PB__COLUMN__TYPE__JSON ||
           (column->type == PB__COLUMN__TYPE__BLOB && column->length == UINT32_MAX);
}

/* Even a wider type will not do: it shows that the table was not made as the source's was, so its signs and
 * character sets cannot be trusted either. */
static bool types_agree(const Pb__Column *logged, const Pb__Column *known, bool has_sign) {
    if (logged->nullable != known->nullable)
        return false;
    if (is_json(logged) && is_json(known))
        return true;
    if (has_sign && logged->type <= PB__COLUMN__TYPE__DECIMAL && logged->is_unsigned != known->is_unsigned)
        return false;
    return logged->type == known->type && logged->length == known->length && logged->scale == known->scale;
}

static char *describe_type(const Pb__Column *column, bool has_sign) {
    GString *text = g_string_new(
        protobuf_c_enum_descriptor_get_value(&pb__column__type__descriptor, (int)column->type)->name);
    if (column->type == PB__COLUMN__TYPE__DECIMAL)
        g_string_append_printf(text, "(%u,%u)", column->length, column->scale);
    else if (column->scale > 0 || column->type == PB__COLUMN__TYPE__BIT)
        g_string_append_printf(text, "(%u)", MAX(column->scale, column->length));
    else if (column->type >= PB__COLUMN__TYPE__CHAR && column->type <= PB__COLUMN__TYPE__BLOB)
        g_string_append_printf(text, " of %u bytes", column->length);
    if (has_sign && column->is_unsigned && column->type <= PB__COLUMN__TYPE__DECIMAL)
        g_string_append(text, " UNSIGNED");
    g_string_append(text, column->nullable ? " NULL" : " NOT NULL");
    return g_string_free(text, false);
}

static bool check_columns(const Model *model, const Pb__Table *logged, GError **error) {
    size_t count = model->places->len + model->catalog->hidden_hash_count;
    if (logged->n_columns != count)
        return fail(error, "its rows have %zu columns, and %s has %zu\n" KEEP_IN_STEP, logged->n_columns,
                    model->name, count);
    for (guint i = 0; i < logged->n_columns; i++) {
        const Pb__Column *column = logged->columns[i];
        bool is_hash = i >= model->places->len;
        const Pb__Column *known =
            is_hash ? NULL : model->described->columns[g_array_index(model->places, guint, i)];
        if (is_hash ? column->type == PB__COLUMN__TYPE__BIGINT
                    : types_agree(column, known, !logged->lacks_signs))
            continue;
        g_autofree char *logged_type = describe_type(column, !logged->lacks_signs);
        g_autofree char *known_type = is_hash ? g_strdup("of a long unique key") : describe_type(known, true);
        return fail(error, "column %u of its rows is %s, and that of %s is %s %s\n" KEEP_IN_STEP, i + 1,
                    logged_type, model->name, is_hash ? "the hash" : known->name, known_type);
    }
    return true;
}

/* What the binlog does say stands. */
static Pb__Column name_column(const Pb__Column *logged, const Pb__Column *known) {
    Pb__Column column = *logged;
    column.name = known->name;
    column.is_unsigned = known->is_unsigned;
    column.members = known->members;
    column.n_members = known->n_members;
    if (column.collation == 0 && column.type != PB__COLUMN__TYPE__JSON)
        column.collation = known->type == PB__COLUMN__TYPE__JSON ? COLLATION_UTF8MB4_BIN : known->collation;
    return column;
}

static uint64_t low_bits(size_t count) {
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

static Mend mend_for(const Pb__Column *column, const CatalogColumn *known, bool lacks_signs) {
    static const uint8_t integer_bits[] = {8, 16, 24, 32, 64};
    if (column->type == PB__COLUMN__TYPE__ENUM)
        return (Mend){MEND_MEMBERS, column_member_count(known)};
    if (column->type == PB__COLUMN__TYPE__SET)
        return (Mend){MEND_MEMBERS, low_bits(column_member_count(known))};
    if (lacks_signs && column->type <= PB__COLUMN__TYPE__BIGINT && column->is_unsigned)
        return (Mend){MEND_SIGN, low_bits(integer_bits[column->type])};
    if (lacks_signs && column->type == PB__COLUMN__TYPE__CHAR && column->collation == COLLATION_BINARY)
        return (Mend){MEND_PADDING, column->length};
    return (Mend){MEND_NOTHING, 0};
}

static GArray *key_of(const Model *model) {
    GArray *key = g_array_new(false, false, sizeof(uint32_t));
    const CatalogKey *identity = catalog_identity(model->catalog);
    for (guint part = 0; identity != NULL && part < identity->columns->len; part++) {
        for (uint32_t i = 0; i < model->places->len; i++) {
            if (g_array_index(model->places, guint, i) == g_array_index(identity->columns, guint, part))
                g_array_append_val(key, i);
        }
    }
    return key;
}

static void name_columns(Naming *naming, const Model *model, const Pb__Table *logged) {
    g_autofree Pb__Column *columns = g_new(Pb__Column, logged->n_columns);
    g_autofree Pb__Column **pointers = g_new(Pb__Column *, logged->n_columns);
    g_autoptr(GPtrArray) hash_names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < logged->n_columns; i++) {
        pointers[i] = &columns[i];
        if (i < model->places->len) {
            guint place = g_array_index(model->places, guint, i);
            columns[i] = name_column(logged->columns[i], model->described->columns[place]);
            naming->mends[i] =
                mend_for(&columns[i], catalog_column(model->catalog, place), logged->lacks_signs);
            naming->has_mends |= naming->mends[i].kind != MEND_NOTHING;
        } else { /* A user's column may have the hash's own name, but not one that ends in a space. */
            columns[i] = *logged->columns[i];
            columns[i].name = g_strdup_printf("DB_ROW_HASH_%u ", hash_names->len + 1);
            g_ptr_array_add(hash_names, columns[i].name);
        }
    }
    g_autoptr(GArray) key = key_of(model);
    Pb__Table named = PB__TABLE__INIT;
    named.database = logged->database;
    named.name = logged->name;
    named.columns = pointers;
    named.n_columns = logged->n_columns;
    named.primary_key = (uint32_t *)(void *)key->data;
    named.n_primary_key = key->len;
    message_pack(&named, &naming->definition);
}

Naming *naming_new(Session *session, const SinkTable *table, const Pb__Table *logged, GError **error) {
    const SinkHelp *help = session->sink->sink.help;
    g_auto(Model) model = {0};
    if (!model_read(session, table, &model, error) || !check_columns(&model, logged, error))
        return NULL;
    g_autoptr(Naming) naming = g_new0(Naming, 1);
    naming->model_name = model.name;
    naming->column_count = logged->n_columns;
    naming->mends = g_new0(Mend, logged->n_columns);
    name_columns(naming, &model, logged);
    if (help != NULL &&
        !help->make_filter(help, table, buffer_slice(&naming->definition), &naming->filter, error))
        return NULL;
    return g_steal_pointer(&naming);
}

void naming_free(Naming *naming) {
    if (naming->filter != NULL)
        naming->filter->free(naming->filter);
    g_free(naming->mends);
    buffer_free(&naming->definition);
    buffer_free(&naming->mended);
    g_free(naming);
}

Slice naming_definition(const Naming *naming) {
    return naming->filter != NULL ? naming->filter->definition : buffer_slice(&naming->definition);
}

bool naming_changes_rows(const Naming *naming) {
    return naming->has_mends || naming->filter != NULL;
}

static void add_padded(Slice bytes, size_t length, Buffer *out) {
    size_t padding = length - MIN(bytes.size, length);
    size_t start = cell_start(out, CELL_BYTES);
    buffer_add_slice(out, bytes);
    memset(buffer_reserve(out, padding), 0, padding);
    out->size += padding;
    cell_finish(out, start);
}

static bool mend_image(const Naming *naming, Slice image, Buffer *out, GError **error) {
    Cell cell = {0};
    for (size_t i = 0; i < naming->column_count && cell_next(&image, &cell); i++) {
        Mend mend = naming->mends[i];
        if (mend.kind == MEND_MEMBERS && cell.kind == CELL_UINT && cell.as_uint > mend.limit)
            return fail(error,
                        "column %zu of a row holds a member that %s does not list (value "
                        "%" PRIu64 ")\n" KEEP_IN_STEP,
                        i + 1, naming->model_name, cell.as_uint);
        if (mend.kind == MEND_SIGN && cell.kind == CELL_INT)
            cell_add_number(out, CELL_UINT, cell.as_uint & mend.limit);
        else if (mend.kind == MEND_PADDING && cell.kind == CELL_BYTES)
            add_padded(cell.bytes, mend.limit, out);
        else
            buffer_add_slice(out, cell.whole);
    }
    return true;
}

static bool mend_row(const Naming *naming, const Row *row, Buffer *out, GError **error) {
    size_t start = row_start(out);
    if (!mend_image(naming, row->before, out, error))
        return false;
    size_t after_start = out->size;
    if (!mend_image(naming, row->after, out, error))
        return false;
    row_finish(out, start, after_start, row->header);
    return true;
}

bool naming_apply(Naming *naming, const Row *row, Buffer *out, GError **error) {
    const size_t keep_bytes = 64 << 10;
    if (naming->filter == NULL)
        return mend_row(naming, row, out, error);
    bool is_done = mend_row(naming, row, &naming->mended, error);
    Slice bytes = buffer_slice(&naming->mended);
    Row mended;
    is_done =
        is_done && row_next(&bytes, &mended) && naming->filter->apply(naming->filter, &mended, out, error);
    buffer_reset(&naming->mended, keep_bytes);
    return is_done;
}
