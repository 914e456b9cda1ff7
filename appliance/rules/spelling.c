#include "appliance/rules/spelling.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

enum {
    COMPARED_MAX = 64,
    QUOTED_MAX = 200,
};

/* Inserting, dropping or changing a letter, or swapping two, is one edit. */
static size_t count_edits(const char *a, const char *b) {
    size_t a_size = strnlen(a, COMPARED_MAX);
    size_t b_size = strnlen(b, COMPARED_MAX);
    size_t edits[COMPARED_MAX + 1][COMPARED_MAX + 1];
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            bool differs = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
            edits[i][j] = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1, edits[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                edits[i][j] = MIN(edits[i][j], edits[i - 2][j - 2] + 1);
        }
    }
    return edits[a_size][b_size];
}

const char *spelling_nearest(const char *name, const char *const *names) {
    const char *nearest = NULL;
    size_t fewest = G_MAXSIZE;
    for (; *names != NULL; names++) {
        size_t edits = count_edits(name, *names);
        /* A name that was cut short is nearer than its length says. */
        if (strlen(name) > 3 && strstr(*names, name) != NULL)
            edits = MIN(edits, 2);
        if (edits < fewest) {
            fewest = edits;
            nearest = *names;
        }
    }
    return nearest;
}

char *spelling_quote(const char *text) {
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *quoted = g_string_new("\"");
    const char *next = valid;
    for (; *next != '\0' && quoted->len <= QUOTED_MAX; next = g_utf8_next_char(next)) {
        gunichar character = g_utf8_get_char(next);
        if (character == '\n')
            g_string_append(quoted, "\\n");
        else if (character == ' ' || g_unichar_isgraph(character))
            g_string_append_unichar(quoted, character);
        else
            g_string_append_printf(quoted, "\\u%04X", character);
    }
    g_string_append(quoted, *next == '\0' ? "\"" : "...\"");
    return g_string_free(quoted, false);
}
