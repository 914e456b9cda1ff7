#include "appliance/cli/terminal_text.h"

#include <stdbool.h>

enum {
    WRAP_WIDTH_MIN = 2 /* Any one character fits. */
};

static bool is_safe(gunichar character) {
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT && type != G_UNICODE_LINE_SEPARATOR &&
           type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *terminal_safe(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_new(NULL);
    for (const char *next = valid; *next != '\0'; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (is_safe(character))
            g_string_append_unichar(safe, character);
        else
            g_string_append_printf(safe, character <= 0xff ? "\\x%02x" : "\\u%04x", character);
    }
    return g_string_free(safe, false);
}

static unsigned columns_of(gunichar character) {
    if (g_unichar_iszerowidth(character))
        return 0;
    return g_unichar_iswide(character) ? 2 : 1;
}

/* Where the part that fits into `width` columns ends. */
static const char *end_of_fit(const char *text, unsigned width, unsigned *used) {
    *used = 0;
    while (*text != '\0' && *used + columns_of(g_utf8_get_char(text)) <= width) {
        *used += columns_of(g_utf8_get_char(text));
        text = g_utf8_next_char(text);
    }
    return text;
}

char *terminal_fit(const char *text, unsigned width) {
    g_autofree char *safe = terminal_safe(text);
    unsigned used = 0;
    const char *end = end_of_fit(safe, width, &used);
    bool is_cut = *end != '\0' && width > 0;
    if (is_cut)
        end = end_of_fit(safe, width - 1, &used);
    return g_strdup_printf("%.*s%-*s", (int)(end - safe), safe, (int)(width - used), is_cut ? "~" : "");
}

void terminal_wrap(GPtrArray *lines, const char *lead, const char *text, unsigned width) {
    g_autofree char *safe = terminal_safe(text);
    unsigned indent = (unsigned)strlen(lead);
    unsigned room = MAX(width, indent + WRAP_WIDTH_MIN) - indent;
    for (const char *start = safe; *start != '\0'; lead = "") {
        unsigned used = 0;
        const char *end = end_of_fit(start, room, &used);
        const char *space = *end == '\0' ? NULL : memrchr(start, ' ', (size_t)(end - start) + 1);
        if (space != NULL && space > start)
            end = space;
        g_ptr_array_add(lines, g_strdup_printf("%-*s%.*s", (int)indent, lead, (int)(end - start), start));
        start = end + strspn(end, " ");
    }
}
