#include "appliance/migration/column_match.h"

/* Servers differ in what they call it. */
static const char *charset_of(const CatalogColumn *column) {
    return g_strcmp0(column->charset, "utf8") == 0 ? "utf8mb3" : column->charset;
}

/* MariaDB keeps JSON as text. */
static bool are_json_of_two_flavors(const CatalogColumn *one, const CatalogColumn *other) {
    return one->type == PB__COLUMN__TYPE__JSON && g_str_equal(other->data_type, "longtext");
}

/* An integer's declaration may have a display width, which means nothing. */
static bool have_same_type(const CatalogColumn *one, const CatalogColumn *other) {
    if (are_json_of_two_flavors(one, other) || are_json_of_two_flavors(other, one))
        return true;
    if (!g_str_equal(one->data_type, other->data_type) || one->is_unsigned != other->is_unsigned ||
        g_strcmp0(charset_of(one), charset_of(other)) != 0)
        return false;
    bool has_display_width = g_str_has_suffix(one->data_type, "int") || g_str_equal(one->data_type, "year");
    return has_display_width || g_str_equal(one->declaration, other->declaration);
}

static char *describe(const CatalogColumn *column) {
    return g_strdup_printf("%s %.100s%s%s%s", column->quoted_name, column->declaration,
                           column->charset == NULL ? "" : " ", column->charset == NULL ? "" : column->charset,
                           column->nullable ? "" : " NOT NULL");
}

char *column_match_fault(const CatalogTable *one, const CatalogTable *other, guint count) {
    for (guint i = 0; i < count; i++) {
        const CatalogColumn *first = catalog_column(one, i);
        const CatalogColumn *second = catalog_column(other, i);
        if (g_ascii_strcasecmp(first->name, second->name) == 0 && first->nullable == second->nullable &&
            have_same_type(first, second))
            continue;
        g_autofree char *first_text = describe(first);
        g_autofree char *second_text = describe(second);
        return g_strdup_printf("column %u is %s against %s", i + 1, first_text, second_text);
    }
    return NULL;
}
