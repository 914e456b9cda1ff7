#include "appliance/collector/shard/change.h"

#include "appliance/collector/shard/join.h"

static bool is_removed(const Change *change, const Pb__TablePart *part) {
    return definition_find(change->after, part) == NULL;
}

static bool is_put(const Change *change, const Pb__TablePart *part) {
    return !definition_has(change->before, part);
}

static bool looks_changed(const Change *change, const Pb__Definition *definition) {
    for (size_t i = 0; i < change->before->n_parts; i++) {
        const Pb__TablePart *part = change->before->parts[i];
        if (is_removed(change, part) && definition_find(definition, part) != NULL)
            return false;
    }
    for (size_t i = 0; i < change->after->n_parts; i++) {
        const Pb__TablePart *part = change->after->parts[i];
        if (is_put(change, part) && !definition_has(definition, part))
            return false;
    }
    return true;
}

bool change_is_in(const Change *change, const Pb__Definition *definition) {
    return !change->resets_values && looks_changed(change, definition);
}

bool change_equal(const Change *left, const Change *right) {
    return g_str_equal(left->lineage, right->lineage) && left->resets_values == right->resets_values &&
           looks_changed(left, right->after) && looks_changed(right, left->after);
}

Pb__Definition *change_apply(const Change *change, const Pb__Definition *definition) {
    Pb__Definition *changed = message_copy(definition);
    for (size_t i = 0; i < change->before->n_parts; i++) {
        if (is_removed(change, change->before->parts[i]))
            definition_remove(changed, change->before->parts[i]);
    }
    for (size_t i = 0; i < change->after->n_parts; i++) {
        if (is_put(change, change->after->parts[i]))
            definition_put(changed, change->after->parts[i], change->after);
    }
    return changed;
}

const Pb__TablePart *change_added_column(const Change *change, size_t index) {
    const Pb__TablePart *part = change->after->parts[index];
    return part_is_column(part) && definition_find(change->before, part) == NULL ? part : NULL;
}

/* Whether its values come from its default. The lineage has "from>to" for a rename, and "from>" for a drop.
 */
static bool is_filled_anew(const Change *change, const Pb__TablePart *column) {
    g_autofree char *name = g_utf8_casefold(column->name, -1);
    g_autofree char *arriving = g_strconcat(">", name, NULL);
    g_autofree char *leaving = g_strconcat(name, ">", NULL);
    return strstr(change->lineage, arriving) == NULL &&
           (definition_find(change->before, column) == NULL || strstr(change->lineage, leaving) != NULL);
}

const Pb__TablePart *change_varying_column(const Change *change) {
    for (size_t i = 0; i < change->after->n_parts; i++) {
        const Pb__TablePart *part = change->after->parts[i];
        if (part_is_column(part) && column_has_varying_default(part) && is_filled_anew(change, part))
            return part;
    }
    return NULL;
}

static bool changes_part(const Change *change, Pb__TablePart__Kind kind, const char *name) {
    Pb__TablePart like = PB__TABLE_PART__INIT;
    like.kind = kind;
    like.name = (char *)name;
    const Pb__TablePart *before = definition_find(change->before, &like);
    const Pb__TablePart *after = definition_find(change->after, &like);
    return before == NULL || after == NULL ? before != after : !part_equal(before, after);
}

/* No definition tells what it does to the rows. */
static bool moves_values(const Change *change) {
    return change->lineage[0] != '\0' || change->resets_values ||
           changes_part(change, PB__TABLE_PART__KIND__OPTION, "WITH");
}

bool change_can_overlap(const Change *change) {
    const Pb__Definition *both[] = {change->before, change->after};
    g_autoptr(Pb__Definition) join = join_definitions(change->before, both, G_N_ELEMENTS(both));
    return join != NULL && !moves_values(change) &&
           !changes_part(change, PB__TABLE_PART__KIND__PRIMARY_KEY, "");
}

/* The statement would fail if a part of it is done already, or if it drops a key under the shard's name. */
bool change_keeps_statement(const Change *change, const Pb__Definition *definition) {
    if (moves_values(change))
        return true;
    for (size_t i = 0; i < change->before->n_parts; i++) {
        const Pb__TablePart *part = change->before->parts[i];
        const Pb__TablePart *present = definition_find(definition, part);
        if (is_removed(change, part) && (present == NULL || !g_str_equal(present->name, part->name)))
            return false;
    }
    for (size_t i = 0; i < change->after->n_parts; i++) {
        const Pb__TablePart *part = change->after->parts[i];
        if (definition_find(change->before, part) == NULL && definition_find(definition, part) != NULL)
            return false;
    }
    return true;
}

G_GNUC_PRINTF(2, 3) static void add_clause(GString *clauses, const char *format, ...) {
    g_string_append(clauses, clauses->len == 0 ? "" : ", ");
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(clauses, format, arguments);
    va_end(arguments);
}

static void add_removal(GString *clauses, const Pb__TablePart *part) {
    if (part_is_column(part))
        add_clause(clauses, "DROP COLUMN %s", part->name);
    else if (part->kind == PB__TABLE_PART__KIND__PRIMARY_KEY)
        add_clause(clauses, "DROP PRIMARY KEY");
    else if (part->kind == PB__TABLE_PART__KIND__KEY)
        add_clause(clauses, "DROP KEY %s", part->name);
    else if (part->kind == PB__TABLE_PART__KIND__CONSTRAINT && part->name[0] != '\0')
        add_clause(clauses, "DROP %s %s",
                   g_str_has_prefix(part->body, "FOREIGN") ? "FOREIGN KEY" : "CONSTRAINT", part->name);
}

/* `place` is for a new column. */
static void add_putting(GString *clauses, const Pb__TablePart *part, bool exists, const char *place) {
    g_autofree char *text = part_text(part);
    if (part->kind == PB__TABLE_PART__KIND__OPTION)
        add_clause(clauses, "%s", text);
    else if (part_is_column(part) && exists)
        add_clause(clauses, "MODIFY COLUMN %s", text);
    else if (part_is_column(part))
        add_clause(clauses, "ADD COLUMN %s %s", text, place);
    else
        add_clause(clauses, "%sADD %s", exists ? "DROP PRIMARY KEY, " : "", text);
}

char *change_alter_text(const Change *change, const Pb__Definition *present, const char *table) {
    g_autoptr(GString) clauses = g_string_new(NULL);
    for (size_t i = 0; i < change->before->n_parts; i++) {
        const Pb__TablePart *part = definition_find(present, change->before->parts[i]);
        if (part != NULL && is_removed(change, part))
            add_removal(clauses, part);
    }
    g_autoptr(GString) place = g_string_new("FIRST");
    for (size_t i = 0; i < change->after->n_parts; i++) {
        const Pb__TablePart *part = change->after->parts[i];
        bool exists = definition_find(present, part) != NULL;
        bool is_needed = is_put(change, part) && !definition_has(present, part);
        if (is_needed)
            add_putting(clauses, part, exists, place->str);
        if (part_is_column(part) && (exists || is_needed))
            g_string_printf(place, "AFTER %s", part->name);
    }
    return clauses->len == 0 ? NULL : g_strdup_printf("ALTER TABLE %s %s", table, clauses->str);
}
