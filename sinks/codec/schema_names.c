#include "sinks/codec/schema_names.h"

#include "sinks/codec/json_string.h"

#include <zlib.h>

char *schema_name_new(const char *name, const char *also_allowed) {
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    bool is_first_refused = g_ascii_isdigit(valid[0]) && strchr(also_allowed, valid[0]) == NULL;
    GString *out = g_string_new(is_first_refused || valid[0] == '\0' ? "_" : "");
    for (const char *next = valid; *next != '\0'; next = g_utf8_next_char(next))
        g_string_append_c(out, g_ascii_isalnum(*next) || strchr(also_allowed, *next) != NULL ? *next : '_');
    return g_string_free(out, false);
}

static unsigned uses_of(GHashTable *uses, const char *name) {
    return GPOINTER_TO_UINT(g_hash_table_lookup(uses, name));
}

static void use(GHashTable *uses, const char *name) {
    g_hash_table_insert(uses, g_strdup(name), GUINT_TO_POINTER(uses_of(uses, name) + 1));
}

/* A checksum rather than a count, so that a name never passes to another column when one is dropped. */
static char *distinct_name(GHashTable *uses, const char *shared, const char *column) {
    uLong checksum = crc32(0, (const Bytef *)column, (uInt)strlen(column));
    GString *name = g_string_new(shared);
    do
        g_string_append_printf(name, "_%08lx", checksum);
    while (uses_of(uses, name->str) > 0);
    use(uses, name->str);
    return g_string_free(name, false);
}

GStrv schema_names_of_columns(const Fields *fields, const char *const *reserved) {
    g_autoptr(GHashTable) uses = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GStrv names = g_new0(char *, fields->count + 1);
    for (size_t i = 0; reserved[i] != NULL; i++)
        use(uses, reserved[i]);
    for (size_t i = 0; i < fields->count; i++) {
        names[i] = schema_name_new(fields->all[i].name, "");
        use(uses, names[i]);
    }
    for (size_t i = 0; i < fields->count; i++) {
        const char *column = fields->all[i].name;
        bool owns_name = g_str_equal(names[i], column) && !g_strv_contains(reserved, column);
        if (owns_name || uses_of(uses, names[i]) == 1)
            continue;
        g_autofree char *shared = names[i];
        names[i] = distinct_name(uses, shared, column);
    }
    return names;
}

void schema_add_members(Buffer *out, const Field *field) {
    g_auto(Buffer) list = {0};
    for (size_t i = 0; i < field->member_count; i++) {
        if (i > 0)
            buffer_add_byte(&list, ',');
        const Buffer *member = &field->members[i];
        for (size_t n = 0; n < member->size; n++) {
            if (member->data[n] == ',')
                buffer_add_byte(&list, '\\');
            buffer_add_byte(&list, member->data[n]);
        }
    }
    json_string_add(out, buffer_slice(&list));
}
