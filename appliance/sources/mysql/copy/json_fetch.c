#include "appliance/sources/mysql/copy/json_fetch.h"

#define TOLD_BY_TEXT "('OBJECT','ARRAY','STRING','INTEGER','DOUBLE','BOOLEAN','NULL')"

static void add_notes_sql(const char *column, const char *path, Buffer *sql) {
    buffer_printf(sql,
                  ",(SELECT GROUP_CONCAT(leaf.n,'=',JSON_TYPE(leaf.v),',' ORDER BY leaf.n SEPARATOR '') "
                  "FROM JSON_TABLE(%s,_utf8mb4'%s' COLUMNS(n FOR ORDINALITY,v JSON PATH _utf8mb4'$' ERROR ON "
                  "ERROR)) AS leaf WHERE JSON_TYPE(leaf.v) NOT IN " TOLD_BY_TEXT ")",
                  column, path);
}

void json_fetch_add_sql(const char *column, Buffer *sql) {
    buffer_printf(sql, "%s,IF(JSON_TYPE(%s) IN " TOLD_BY_TEXT ",NULL,JSON_TYPE(%s))", column, column, column);
    add_notes_sql(column, "$**.*", sql);
    add_notes_sql(column, "$**[*]", sql);
}

typedef struct {
    size_t ordinal; /* 0 after the last note. */
    Slice type_name;
} Note;

static bool take_until(Slice *text, char separator, Slice *out) {
    const uint8_t *end = memchr(text->data, separator, text->size);
    return end != NULL && wire_take(text, (size_t)(end - text->data), out) && wire_skip(text, 1);
}

static bool take_note(Slice *notes, Note *note) {
    *note = (Note){0};
    if (notes->size == 0)
        return true;
    Slice digits;
    if (!take_until(notes, '=', &digits) || !take_until(notes, ',', &note->type_name))
        return false;
    for (size_t i = 0; i < digits.size; i++)
        note->ordinal = note->ordinal * 10 + (size_t)(digits.data[i] - '0');
    return note->ordinal > 0;
}

static bool apply_notes(JsonTree *tree, uint8_t bracket, Slice notes) {
    Note note;
    if (!take_note(&notes, &note))
        return false;
    size_t ordinal = 0;
    for (size_t i = 0; i < json_tree_size(tree) && note.ordinal != 0; i++) {
        const JsonNode *container = json_tree_node(tree, i);
        if (container->text.data[0] != bracket)
            continue;
        for (size_t member = i + 1; member < container->end; member = json_tree_node(tree, member)->end) {
            if (++ordinal != note.ordinal)
                continue;
            json_tree_node(tree, member)->type_name = note.type_name;
            if (!take_note(&notes, &note))
                return false;
        }
    }
    return note.ordinal == 0;
}

bool json_fetch_rebuild(const Slice fields[static JSON_FIELD_COUNT], JsonTree *tree, Buffer *out) {
    if (!json_tree_parse(tree, fields[JSON_FIELD_TEXT]))
        return false;
    json_tree_node(tree, 0)->type_name = fields[JSON_FIELD_ROOT_TYPE];
    return apply_notes(tree, '{', fields[JSON_FIELD_MEMBER_NOTES]) &&
           apply_notes(tree, '[', fields[JSON_FIELD_ELEMENT_NOTES]) && json_tree_encode(tree, out);
}
