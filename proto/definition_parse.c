/* Cuts up what SHOW CREATE TABLE prints. That has one form, so it is enough to know where words end. */
#include "proto/definition.h"

#define COMMENT_START "/*"

typedef struct {
    GPtrArray *all;
    guint next;
} Words;

static const char *skip_quoted(const char *text) {
    char quote = *text++;
    while (*text != '\0' && *text != quote)
        text += quote == '\'' && text[0] == '\\' && text[1] != '\0' ? 2 : 1;
    return *text == '\0' ? text : text + 1;
}

/* The first of the characters in `stops` outside quotes, comments and parentheses, or the text's end. */
static const char *find_outside(const char *text, const char *stops) {
    for (unsigned depth = 0; *text != '\0' && (depth > 0 || strchr(stops, *text) == NULL);) {
        const char *comment_end = g_str_has_prefix(text, COMMENT_START) ? strstr(text, "*/") : NULL;
        if (*text == '\'' || *text == '`') {
            text = skip_quoted(text);
        } else if (comment_end != NULL) {
            text = comment_end + strlen("*/");
        } else {
            depth += (*text == '(') - (*text == ')' && depth > 0);
            text++;
        }
    }
    return text;
}

static GPtrArray *split_words(const char *text) {
    GPtrArray *words = g_ptr_array_new_with_free_func(g_free);
    while (*(text += strspn(text, " \n")) != '\0') {
        const char *end = find_outside(text, " \n");
        g_ptr_array_add(words, g_strndup(text, (gsize)(end - text)));
        text = end;
    }
    return words;
}

/* "" at the end. */
static const char *peek(const Words *words) {
    return words->next < words->all->len ? words->all->pdata[words->next] : "";
}

static const char *take(Words *words) {
    const char *word = peek(words);
    words->next++;
    return word;
}

static bool accept(Words *words, const char *word) {
    bool is_next = g_str_equal(peek(words), word);
    words->next += is_next;
    return is_next;
}

static void extend(char **field, const char *word) {
    g_autofree char *longer = g_strconcat(*field, (*field)[0] == '\0' ? "" : " ", word, NULL);
    field_set_text(field, longer);
}

static bool continues_type(const char *word) {
    return g_str_equal(word, "unsigned") || g_str_equal(word, "zerofill") ||
           g_str_has_prefix(word, COMMENT_START " ") || g_str_has_suffix(word, " COMPRESSED*/");
}

static void read_generation(Words *words, Pb__TablePart *column) {
    static const char *const last_words[] = {"VIRTUAL", "STORED", "START", "END", "", NULL};
    const char *word = NULL;
    do {
        word = take(words);
        extend(&column->generation, word);
    } while (!g_strv_contains(last_words, word));
}

static void read_attribute(Words *words, Pb__TablePart *column) {
    if (accept(words, "CHARACTER")) {
        words->next += 2;
    } else if (accept(words, "COLLATE")) {
        words->next++;
    } else if (accept(words, "NOT")) {
        column->nullable = !accept(words, "NULL");
    } else if (accept(words, "DEFAULT")) {
        field_set_text(&column->default_value, accept(words, "NULL") ? "" : take(words));
    } else if (accept(words, "COMMENT")) {
        field_set_text(&column->comment, take(words));
    } else if (g_str_equal(peek(words), "GENERATED")) {
        read_generation(words, column);
    } else if (!accept(words, "NULL")) {
        extend(&column->traits, take(words));
    }
}

static void read_column(Words *words, Pb__TablePart *column) {
    column->nullable = true;
    field_set_text(&column->name, take(words));
    do
        extend(&column->body, take(words));
    while (continues_type(peek(words)));
    while (peek(words)[0] != '\0')
        read_attribute(words, column);
}

static void read_key(Words *words, Pb__TablePart *key) {
    key->kind = PB__TABLE_PART__KIND__CONSTRAINT;
    while (g_ascii_isalpha(peek(words)[0]))
        extend(&key->head, take(words));
    if (g_str_equal(key->head, "PRIMARY KEY"))
        key->kind = PB__TABLE_PART__KIND__PRIMARY_KEY;
    else if (g_str_has_suffix(key->head, "KEY"))
        key->kind = PB__TABLE_PART__KIND__KEY;
    if (peek(words)[0] == '`' && !g_str_has_prefix(key->head, "PERIOD"))
        field_set_text(&key->name, take(words));
    while (peek(words)[0] != '\0')
        extend(&key->body, take(words));
}

static Pb__TablePart *add_part(Pb__Definition *definition) {
    Pb__TablePart *part = message_copy(&(Pb__TablePart)PB__TABLE_PART__INIT);
    field_append(definition->parts, definition->n_parts, part);
    return part;
}

static void read_line(const char *line, Pb__Definition *definition) {
    g_autoptr(GPtrArray) all = split_words(line);
    Words words = {all, 0};
    if (peek(&words)[0] == '`')
        read_column(&words, add_part(definition));
    else if (all->len > 0)
        read_key(&words, add_part(definition));
}

static bool starts_partitions(const char *word) {
    return g_str_equal(word, "PARTITION") ||
           (g_str_has_prefix(word, COMMENT_START) && strstr(word, " PARTITION BY") != NULL);
}

/* A counter and a place on disk belong to one table alone. */
static bool is_left_out(const char *word) {
    static const char *const lone_words[] = {"DEFAULT", "DATA", "INDEX", "SYSTEM", "VERSIONING", NULL};
    return g_strv_contains(lone_words, word) || g_str_has_prefix(word, "AUTO_INCREMENT=") ||
           g_str_has_prefix(word, "DIRECTORY=");
}

static void read_options(const char *text, Pb__Definition *definition) {
    g_autoptr(GPtrArray) words = split_words(text);
    for (guint i = 0; i < words->len && !starts_partitions(words->pdata[i]); i++) {
        const char *word = words->pdata[i];
        if (is_left_out(word))
            continue;
        Pb__TablePart *option = add_part(definition);
        g_autofree char *name = g_strndup(word, strcspn(word, "="));
        option->kind = PB__TABLE_PART__KIND__OPTION;
        field_set_text(&option->name, name);
        field_set_text(&option->body, g_str_equal(word, "WITH") ? "WITH SYSTEM VERSIONING" : word);
    }
}

Pb__Definition *definition_parse(const char *create_table) {
    Pb__Definition *definition = definition_new();
    const char *rest = find_outside(create_table, "(");
    while (*rest == '(' || *rest == ',') {
        const char *start = rest + 1;
        rest = find_outside(start, ",)");
        g_autofree char *line = g_strndup(start, (gsize)(rest - start));
        read_line(line, definition);
    }
    if (*rest == ')')
        read_options(rest + 1, definition);
    return definition;
}
