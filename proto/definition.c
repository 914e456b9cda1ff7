#include "proto/definition.h"

Pb__Definition *definition_new(void) {
    return message_copy(&(Pb__Definition)PB__DEFINITION__INIT);
}

static void add_words(GString *text, const char *before, const char *words) {
    if (words[0] != '\0')
        g_string_append_printf(text, "%s%s%s", text->len == 0 ? "" : " ", before, words);
}

char *part_text(const Pb__TablePart *part) {
    GString *text = g_string_new(part->head);
    if (part->kind != PB__TABLE_PART__KIND__OPTION)
        add_words(text, "", part->name);
    add_words(text, "", part->body);
    add_words(text, "COLLATE ", part->collation);
    add_words(text, "", part->generation);
    if (part_is_column(part) && part->generation[0] == '\0')
        add_words(text, "", part->nullable ? "NULL" : "NOT NULL");
    else if (part_is_column(part) && !part->nullable)
        add_words(text, "", "NOT NULL");
    add_words(text, "DEFAULT ", part->default_value);
    add_words(text, "COMMENT ", part->comment);
    add_words(text, "", part->traits);
    return g_string_free(text, false);
}

char *definition_create_text(const Pb__Definition *definition, const char *table) {
    g_autoptr(GString) lines = g_string_new(NULL);
    g_autoptr(GString) options = g_string_new(NULL);
    for (size_t i = 0; i < definition->n_parts; i++) {
        g_autofree char *text = part_text(definition->parts[i]);
        if (definition->parts[i]->kind == PB__TABLE_PART__KIND__OPTION)
            g_string_append_printf(options, " %s", text);
        else
            g_string_append_printf(lines, "%s\n  %s", lines->len == 0 ? "" : ",", text);
    }
    return g_strdup_printf("CREATE TABLE %s (%s\n)%s", table, lines->str, options->str);
}

static bool is_same_name(const char *left, const char *right) {
    if (g_str_is_ascii(left) || g_str_is_ascii(right))
        return g_ascii_strcasecmp(left, right) == 0;
    g_autofree char *folded_left = g_utf8_casefold(left, -1);
    g_autofree char *folded_right = g_utf8_casefold(right, -1);
    return g_str_equal(folded_left, folded_right);
}

static bool is_like(const Pb__TablePart *left, const Pb__TablePart *right) {
    if (left->kind != right->kind)
        return false;
    if (left->kind == PB__TABLE_PART__KIND__KEY || left->kind == PB__TABLE_PART__KIND__CONSTRAINT)
        return g_str_equal(left->head, right->head) && g_str_equal(left->body, right->body);
    return is_same_name(left->name, right->name);
}

bool part_equal(const Pb__TablePart *left, const Pb__TablePart *right) {
    return is_like(left, right) && g_str_equal(left->body, right->body) &&
           left->nullable == right->nullable && g_str_equal(left->collation, right->collation) &&
           g_str_equal(left->generation, right->generation) &&
           g_str_equal(left->default_value, right->default_value) &&
           g_str_equal(left->comment, right->comment) && g_str_equal(left->traits, right->traits);
}

/* n_parts if there is none. */
static size_t index_of(const Pb__Definition *definition, const Pb__TablePart *like) {
    size_t index = 0;
    while (index < definition->n_parts && !is_like(definition->parts[index], like))
        index++;
    return index;
}

Pb__TablePart *definition_find(const Pb__Definition *definition, const Pb__TablePart *like) {
    size_t index = index_of(definition, like);
    return index < definition->n_parts ? definition->parts[index] : NULL;
}

bool definition_has(const Pb__Definition *definition, const Pb__TablePart *part) {
    const Pb__TablePart *found = definition_find(definition, part);
    return found != NULL && part_equal(found, part);
}

static bool has_all(const Pb__Definition *definition, const Pb__Definition *other) {
    for (size_t i = 0; i < other->n_parts; i++) {
        if (!definition_has(definition, other->parts[i]))
            return false;
    }
    return true;
}

bool definition_equal(const Pb__Definition *left, const Pb__Definition *right) {
    return left == right || (has_all(left, right) && has_all(right, left));
}

static size_t place_for_column(const Pb__Definition *definition, const Pb__TablePart *column,
                               const Pb__Definition *order) {
    for (size_t i = index_of(order, column); i > 0; i--) {
        size_t index = index_of(definition, order->parts[i - 1]);
        if (index < definition->n_parts)
            return index + 1;
    }
    return 0;
}

void definition_put(Pb__Definition *definition, const Pb__TablePart *part, const Pb__Definition *order) {
    size_t index = index_of(definition, part);
    if (index < definition->n_parts) {
        message_replace(&definition->parts[index], part);
        return;
    }
    if (part_is_column(part))
        index = place_for_column(definition, part, order);
    field_append(definition->parts, definition->n_parts, NULL);
    for (size_t i = definition->n_parts - 1; i > index; i--)
        definition->parts[i] = definition->parts[i - 1];
    definition->parts[index] = message_copy(part);
}

void definition_remove(Pb__Definition *definition, const Pb__TablePart *like) {
    size_t index = index_of(definition, like);
    if (index == definition->n_parts)
        return;
    message_free(definition->parts[index]);
    field_remove(definition->parts, definition->n_parts, index);
}

/* Returns whether anything is left of it. */
static bool remove_from_key(Pb__TablePart *key, const char *quoted_name) {
    g_autofree char *name = g_regex_escape_string(quoted_name, -1);
    g_autofree char *pattern = g_strdup_printf(",%s(\\(\\d+\\))?|(?<=\\()%s(\\(\\d+\\))?,?", name, name);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autofree char *body = g_regex_replace_literal(regex, key->body, -1, 0, "", 0, NULL);
    field_set_text(&key->body, body);
    return !g_str_has_prefix(body, "()");
}

void definition_remove_column(Pb__Definition *definition, const char *quoted_name) {
    for (size_t i = definition->n_parts; i > 0; i--) {
        Pb__TablePart *part = definition->parts[i - 1];
        bool is_key =
            part->kind == PB__TABLE_PART__KIND__PRIMARY_KEY || part->kind == PB__TABLE_PART__KIND__KEY;
        bool goes = is_key ? !remove_from_key(part, quoted_name)
                           : part_is_column(part) && is_same_name(part->name, quoted_name);
        if (goes) {
            message_free(part);
            field_remove(definition->parts, definition->n_parts, i - 1);
        }
    }
}
