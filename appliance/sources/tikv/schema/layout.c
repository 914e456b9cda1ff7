#include "appliance/sources/tikv/schema/layout.h"

#include "appliance/sources/tikv/codec/layout.pb-c.h"
#include "appliance/sources/tikv/schema/filler.h"

typedef struct {
    const TidbJson *definition;
    GHashTable *unique_names; /* In lower case. */
    GPtrArray *described;     /* Column */
    GPtrArray *stored;        /* TidbColumn */
    GArray *primary_key;
} Draft;

static const char *folded_name(const TidbJson *column) {
    return tidb_text(tidb_field(column, "name"), "L");
}

/* A generated column changes with those that it is made from. */
static void note_unique(Draft *draft, const TidbJson *column) {
    if (!g_hash_table_add(draft->unique_names, (char *)folded_name(column)))
        return;
    tidb_foreach(other, draft->definition, "cols") {
        if (json_object_get(tidb_field(column, "dependences"), folded_name(other)) != NULL)
            note_unique(draft, other);
    }
}

static void find_unique_columns(Draft *draft) {
    tidb_foreach(index, draft->definition, "index_info") {
        if (!tidb_is_public(index) || !(tidb_flag(index, "is_unique") || tidb_flag(index, "is_primary")))
            continue;
        tidb_foreach(part, index, "idx_cols")
            note_unique(draft, tidb_column_of_part(draft->definition, part));
    }
}

static bool add_column(Draft *draft, const TidbJson *column, GError **error) {
    Pb__Column *described = tidb_column_describe(column, error);
    if (described == NULL)
        return false;
    g_ptr_array_add(draft->described, described);
    g_auto(Buffer) filler = {0};
    if (!tidb_filler_add(column, described, &filler))
        filler.size = 0;
    int64_t id = tidb_number(column, "id");
    if (id < 0 || id > TIDB_COLUMN_ID_MAX)
        return fail(error, "a column's id is out of range\nhint: Create the table anew, or leave it out.");
    Pb__TidbColumn stored = PB__TIDB_COLUMN__INIT;
    stored.id = (uint32_t)id;
    stored.filler = field_of_slice(buffer_slice(&filler));
    stored.is_unique = g_hash_table_contains(draft->unique_names, folded_name(column));
    g_ptr_array_add(draft->stored, message_copy(&stored));
    return true;
}

static bool add_key_part(Draft *draft, const TidbJson *column, bool is_in_handle) {
    for (uint32_t i = 0; i < draft->stored->len; i++) {
        Pb__TidbColumn *stored = draft->stored->pdata[i];
        if (stored->id != tidb_number(column, "id"))
            continue;
        g_array_append_val(draft->primary_key, i);
        stored->handle_part = is_in_handle ? draft->primary_key->len : 0;
        return true;
    }
    return false;
}

static bool find_primary_key(Draft *draft) {
    tidb_foreach(column, draft->definition, "cols") {
        if (tidb_flag(draft->definition, "pk_is_handle") && tidb_column_has(column, TIDB_PRIMARY_KEY))
            return add_key_part(draft, column, true);
    }
    bool is_in_handle = tidb_flag(draft->definition, "is_common_handle");
    tidb_foreach(index, draft->definition, "index_info") {
        if (!tidb_is_public(index) || !tidb_flag(index, "is_primary"))
            continue;
        tidb_foreach(part, index, "idx_cols") {
            if (!add_key_part(draft, tidb_column_of_part(draft->definition, part), is_in_handle))
                return false;
        }
        return true;
    }
    return !is_in_handle && !tidb_flag(draft->definition, "pk_is_handle");
}

static bool fill_draft(Draft *draft, GError **error) {
    find_unique_columns(draft);
    tidb_foreach(column, draft->definition, "cols") {
        if (tidb_column_is_visible(column) && !tidb_column_is_virtual(column) &&
            !add_column(draft, column, error))
            return false;
    }
    return find_primary_key(draft) ||
           fail(error, "its primary key names no stored column\n"
                       "hint: Run ADMIN CHECK TABLE on the source, or leave it out.");
}

static void pack_draft(const Draft *draft, const TidbTable *source, Buffer *out) {
    Pb__Table table = PB__TABLE__INIT;
    table.database = source->database;
    table.name = source->name;
    table.columns = (Pb__Column **)draft->described->pdata;
    table.n_columns = draft->described->len;
    table.primary_key = (uint32_t *)(void *)draft->primary_key->data;
    table.n_primary_key = draft->primary_key->len;
    g_auto(Buffer) packed = {0};
    message_pack(&table, &packed);
    Pb__TidbLayout layout = PB__TIDB_LAYOUT__INIT;
    layout.table = field_of_slice(buffer_slice(&packed));
    layout.columns = (Pb__TidbColumn **)draft->stored->pdata;
    layout.n_columns = draft->stored->len;
    layout.has_common_handle = tidb_flag(draft->definition, "is_common_handle");
    message_pack(&layout, out);
}

TidbDecoder *tidb_table_decoder(const TidbTable *table, GError **error) {
    g_autoptr(TidbJson) definition = tidb_table_definition(table);
    g_autoptr(GHashTable) unique_names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) described = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) stored = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GArray) primary_key = g_array_new(false, false, sizeof(uint32_t));
    Draft draft = {definition, unique_names, described, stored, primary_key};
    if (!fill_draft(&draft, error)) {
        g_prefix_error(error, "could not read the definition of %s: ", table->span);
        return NULL;
    }
    g_auto(Buffer) layout = {0};
    pack_draft(&draft, table, &layout);
    return tidb_decoder_new(buffer_slice(&layout));
}
