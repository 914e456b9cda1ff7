#include "appliance/sources/mysql/table_map.h"

#include "proto/charset.h"

typedef enum {
    FIELD_SIGNS = 1,
    FIELD_DEFAULT_CHARSET = 2,
    FIELD_CHARSETS = 3,
    FIELD_NAMES = 4,
    FIELD_SET_MEMBERS = 5,
    FIELD_ENUM_MEMBERS = 6,
    FIELD_GEOMETRY_TYPES = 7,
    FIELD_PRIMARY_KEY = 8,
    FIELD_PRIMARY_KEY_WITH_PREFIXES = 9,
    FIELD_MEMBERS_DEFAULT_CHARSET = 10,
    FIELD_MEMBERS_CHARSETS = 11,
} FieldCode;

enum {
    COLUMNS_MAX = 8192,
    GEOMETRY_POINT = 1,
};

/* A definition while it is being read. Each optional field lists only the columns of some class. */
typedef struct {
    size_t count;
    Pb__Column *columns;
    GPtrArray *all;
    GPtrArray *numbers;
    GPtrArray *strings;
    GPtrArray *enums;
    GPtrArray *sets;
    GPtrArray *enums_and_sets;
    GArray *primary_key;
    GPtrArray *owned;
    bool has_names;
    bool has_signs; /* Or character sets: the two come together. */
} Draft;

static void draft_init(Draft *draft, size_t count) {
    *draft = (Draft){
        .count = count,
        .columns = g_new(Pb__Column, count),
        .all = g_ptr_array_new(),
        .numbers = g_ptr_array_new(),
        .strings = g_ptr_array_new(),
        .enums = g_ptr_array_new(),
        .sets = g_ptr_array_new(),
        .enums_and_sets = g_ptr_array_new(),
        .primary_key = g_array_new(false, false, sizeof(uint32_t)),
        .owned = g_ptr_array_new_with_free_func(g_free),
    };
}

static void draft_clear(Draft *draft) {
    GPtrArray *arrays[] = {draft->all,  draft->numbers,        draft->strings, draft->enums,
                           draft->sets, draft->enums_and_sets, draft->owned};
    for (size_t i = 0; i < G_N_ELEMENTS(arrays); i++)
        g_ptr_array_unref(arrays[i]);
    g_array_unref(draft->primary_key);
    g_free(draft->columns);
}

static void *draft_own(Draft *draft, void *memory) {
    g_ptr_array_add(draft->owned, memory);
    return memory;
}

static void classify(Draft *draft, Pb__Column *column, bool is_mariadb) {
    Pb__Column__Type type = column->type;
    g_ptr_array_add(draft->all, column);
    if (type <= PB__COLUMN__TYPE__DECIMAL || type == PB__COLUMN__TYPE__YEAR)
        g_ptr_array_add(draft->numbers, column);
    if (type == PB__COLUMN__TYPE__CHAR || type == PB__COLUMN__TYPE__VARCHAR ||
        type == PB__COLUMN__TYPE__BLOB || type == PB__COLUMN__TYPE__VECTOR ||
        (type == PB__COLUMN__TYPE__GEOMETRY && is_mariadb))
        g_ptr_array_add(draft->strings, column);
    if (type == PB__COLUMN__TYPE__ENUM || type == PB__COLUMN__TYPE__SET) {
        g_ptr_array_add(type == PB__COLUMN__TYPE__ENUM ? draft->enums : draft->sets, column);
        g_ptr_array_add(draft->enums_and_sets, column);
    }
}

static Pb__Column *column_at(GPtrArray *columns, size_t index) {
    return columns->pdata[index];
}

static bool read_signs(Slice field, GPtrArray *numbers) {
    if (field.size != (numbers->len + 7) / 8)
        return false;
    for (size_t i = 0; i < numbers->len; i++)
        column_at(numbers, i)->is_unsigned = (field.data[i / 8] & (0x80 >> i % 8)) != 0;
    return true;
}

static bool read_collation(Slice *field, Pb__Column *column) {
    uint64_t collation = 0;
    if (!wire_packed(field, &collation) || collation > UINT16_MAX)
        return false;
    column->collation = (uint32_t)collation;
    return true;
}

static bool read_charsets(Slice field, GPtrArray *columns) {
    for (size_t i = 0; i < columns->len; i++) {
        if (!read_collation(&field, column_at(columns, i)))
            return false;
    }
    return field.size == 0;
}

/* One collation for all, then the columns that differ. */
static bool read_default_charset(Slice field, GPtrArray *columns) {
    Pb__Column common = PB__COLUMN__INIT;
    if (!read_collation(&field, &common))
        return false;
    for (size_t i = 0; i < columns->len; i++)
        column_at(columns, i)->collation = common.collation;
    while (field.size > 0) {
        uint64_t index = 0;
        if (!wire_packed(&field, &index) || index >= columns->len ||
            !read_collation(&field, column_at(columns, index)))
            return false;
    }
    return true;
}

static bool read_names(Slice field, Draft *draft) {
    for (size_t i = 0; i < draft->count; i++) {
        Slice name;
        if (!wire_packed_bytes(&field, &name))
            return false;
        draft->columns[i].name = draft_own(draft, g_strndup((const char *)name.data, name.size));
    }
    draft->has_names = true;
    return true;
}

static bool read_members(Slice field, GPtrArray *columns, Draft *draft) {
    for (size_t i = 0; i < columns->len; i++) {
        uint64_t count = 0;
        if (!wire_packed(&field, &count) || count > field.size)
            return false;
        Pb__Column *column = column_at(columns, i);
        column->members = draft_own(draft, g_new0(ProtobufCBinaryData, count));
        column->n_members = count;
        for (size_t member = 0; member < count; member++) {
            Slice text;
            if (!wire_packed_bytes(&field, &text))
                return false;
            column->members[member] = field_of_slice(text);
        }
    }
    return true;
}

static bool read_geometry_types(Slice field, Draft *draft) {
    for (size_t i = 0; i < draft->count; i++) {
        uint64_t type = 0;
        if (draft->columns[i].type == PB__COLUMN__TYPE__GEOMETRY && !wire_packed(&field, &type))
            return false;
        draft->columns[i].is_point = type == GEOMETRY_POINT;
    }
    return true;
}

static bool read_primary_key(Slice field, bool has_prefixes, Draft *draft) {
    while (field.size > 0) {
        uint64_t index = 0;
        uint64_t prefix = 0;
        if (!wire_packed(&field, &index) || index >= draft->count ||
            (has_prefixes && !wire_packed(&field, &prefix)))
            return false;
        uint32_t column = (uint32_t)index;
        g_array_append_val(draft->primary_key, column);
    }
    return true;
}

static bool read_field(uint64_t code, Slice field, Draft *draft) {
    switch (code) {
    case FIELD_SIGNS:
        return read_signs(field, draft->numbers);
    case FIELD_DEFAULT_CHARSET:
        return read_default_charset(field, draft->strings);
    case FIELD_CHARSETS:
        return read_charsets(field, draft->strings);
    case FIELD_NAMES:
        return read_names(field, draft);
    case FIELD_SET_MEMBERS:
        return read_members(field, draft->sets, draft);
    case FIELD_ENUM_MEMBERS:
        return read_members(field, draft->enums, draft);
    case FIELD_GEOMETRY_TYPES:
        return read_geometry_types(field, draft);
    case FIELD_PRIMARY_KEY:
    case FIELD_PRIMARY_KEY_WITH_PREFIXES:
        return read_primary_key(field, code == FIELD_PRIMARY_KEY_WITH_PREFIXES, draft);
    case FIELD_MEMBERS_DEFAULT_CHARSET:
        return read_default_charset(field, draft->enums_and_sets);
    case FIELD_MEMBERS_CHARSETS:
        return read_charsets(field, draft->enums_and_sets);
    default:
        return true;
    }
}

static bool read_optional_fields(Slice rest, Draft *draft, GError **error) {
    uint64_t code = 0;
    while (wire_uint(&rest, 1, &code)) {
        Slice field;
        if (!wire_packed_bytes(&rest, &field) || !read_field(code, field, draft))
            return fail_damaged(error, "the table map");
        draft->has_signs |= code >= FIELD_SIGNS && code <= FIELD_CHARSETS;
    }
    return true;
}

static bool read_columns(Slice types, Slice rest, bool is_mariadb, TableMap *map, Draft *draft,
                         GError **error) {
    Slice metadata;
    Slice nullable;
    if (!wire_packed_bytes(&rest, &metadata) || !wire_take(&rest, (types.size + 7) / 8, &nullable))
        return fail_damaged(error, "the table map");
    for (size_t i = 0; i < types.size; i++) {
        Pb__Column *column = &draft->columns[i];
        pb__column__init(column);
        column->nullable = (nullable.data[i / 8] >> i % 8 & 1) != 0;
        if (!column_describe(types.data[i], &metadata, &map->columns[i], column, error)) {
            g_prefix_error(error, "column %zu: ", i + 1);
            return false;
        }
        classify(draft, column, is_mariadb);
        map->json_column_count += column->type == PB__COLUMN__TYPE__JSON;
    }
    if (!read_optional_fields(rest, draft, error))
        return false;
    for (size_t i = 0; i < types.size; i++) {
        map->columns[i].is_unsigned = draft->columns[i].is_unsigned;
        map->columns[i].is_binary = draft->columns[i].collation == COLLATION_BINARY;
    }
    return true;
}

static char *read_name(Slice *map) {
    Slice name;
    if (!wire_counted(map, 1, &name) || !wire_skip(map, 1))
        return NULL;
    return g_strndup((const char *)name.data, name.size);
}

bool table_map_read_names(Slice *map, char **database, char **table) {
    *database = read_name(map);
    *table = read_name(map);
    return *database != NULL && *table != NULL;
}

TableMap *table_map_parse(Slice bytes, bool is_mariadb, GError **error) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    Slice types;
    if (!table_map_read_names(&bytes, &database, &name) || !wire_packed_bytes(&bytes, &types) ||
        types.size == 0 || types.size > COLUMNS_MAX) {
        fail_damaged(error, "the table map");
        return NULL;
    }
    g_autoptr(TableMap) map = g_new0(TableMap, 1);
    map->column_count = types.size;
    map->columns = g_new0(BinlogColumn, types.size);
    Draft draft;
    draft_init(&draft, types.size);
    bool is_read = read_columns(types, bytes, is_mariadb, map, &draft, error);
    if (is_read) {
        Pb__Table table = PB__TABLE__INIT;
        table.database = database;
        table.name = name;
        table.columns = (Pb__Column **)draft.all->pdata;
        table.n_columns = draft.count;
        table.primary_key = (uint32_t *)(void *)draft.primary_key->data;
        table.n_primary_key = draft.primary_key->len;
        table.lacks_names = !draft.has_names;
        table.lacks_signs = !draft.has_names && !draft.has_signs;
        message_pack(&table, &map->definition);
    }
    draft_clear(&draft);
    return is_read ? g_steal_pointer(&map) : NULL;
}

void table_map_free(TableMap *map) {
    g_free(map->columns);
    buffer_free(&map->definition);
    g_free(map);
}
