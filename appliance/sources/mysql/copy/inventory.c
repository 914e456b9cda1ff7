#include "appliance/sources/mysql/copy/inventory.h"

#include "proto/span.h"

struct Inventory {
    bool has_packages;
    const TableRules *rules;
    GPtrArray *objects;
    GHashTable *by_identity;
};

static void object_free(void *data) {
    SchemaObject *object = data;
    g_free(object->database);
    g_free(object->name);
    g_free(object->span);
    g_free(object->folded_span);
    message_free(object->ddl);
    g_ptr_array_unref(object->uses);
    g_free(object);
}

Inventory *inventory_new(bool has_packages, const TableRules *rules) {
    Inventory *inventory = g_new0(Inventory, 1);
    inventory->has_packages = has_packages;
    inventory->rules = rules;
    inventory->objects = g_ptr_array_new_with_free_func(object_free);
    inventory->by_identity = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return inventory;
}

void inventory_free(Inventory *inventory) {
    g_hash_table_unref(inventory->by_identity);
    g_ptr_array_unref(inventory->objects);
    g_free(inventory);
}

GPtrArray *inventory_objects(const Inventory *inventory) {
    return inventory->objects;
}

static bool is_routine(ObjectType type) {
    return type >= OBJECT_PACKAGE && type <= OBJECT_PROCEDURE;
}

static bool is_wanted(const TableRules *rules, ObjectType type, const char *database, const char *name) {
    if (type == OBJECT_DATABASE)
        return table_rules_want_database(rules, database);
    return is_routine(type) ? table_rules_want_whole_database(rules, database)
                            : table_rules_want_table(rules, database, name);
}

/* Case never counts in a routine's name. */
static char *identity_of(ObjectType type, const char *database, const char *name) {
    if (!is_routine(type))
        return span_name(database, name);
    g_autofree char *folded = span_fold(name);
    g_autofree char *span = span_name(database, folded);
    return g_strdup_printf("%d %s", type, span);
}

SchemaObject *inventory_add(Inventory *inventory, ObjectType type, const char *database, const char *name) {
    g_autofree char *identity = identity_of(type, database, name);
    if (database[0] == '\0' || g_hash_table_contains(inventory->by_identity, identity) ||
        !is_wanted(inventory->rules, type, database, name))
        return NULL;
    SchemaObject *object = g_new0(SchemaObject, 1);
    object->type = type;
    object->database = g_strdup(database);
    object->name = g_strdup(name);
    object->span = type == OBJECT_DATABASE ? quote_name(database) : span_name(database, name);
    object->folded_span = span_fold(object->span);
    object->is_stale = true;
    object->uses = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(inventory->objects, object);
    g_hash_table_insert(inventory->by_identity, g_steal_pointer(&identity), object);
    return object;
}

/* A Ddl does not say which type of routine it names. */
static void add_named(Inventory *inventory, Pb__Ddl__Kind kind, const Pb__DdlName *name) {
    if (kind != PB__DDL__KIND__ROUTINE) {
        inventory_add(inventory, name->table[0] == '\0' ? OBJECT_DATABASE : OBJECT_TABLE, name->database,
                      name->table);
        return;
    }
    ObjectType first = inventory->has_packages ? OBJECT_PACKAGE : OBJECT_FUNCTION;
    for (ObjectType type = first; type <= OBJECT_PROCEDURE; type++)
        inventory_add(inventory, type, name->database, name->table);
}

/* CREATE OR REPLACE DATABASE empties a database too. */
static void note_database(const Inventory *inventory, Pb__Ddl__Kind kind, const char *database,
                          GHashTable *changed) {
    g_autofree char *quoted = quote_name(database);
    g_autofree char *folded = span_fold(quoted);
    for (guint i = 0; i < inventory->objects->len; i++) {
        const SchemaObject *object = inventory->objects->pdata[i];
        bool is_reached = object->type == OBJECT_DATABASE || kind != PB__DDL__KIND__ALTER_DATABASE;
        if (is_reached && g_str_has_prefix(object->folded_span, folded))
            g_hash_table_add(changed, g_strdup(object->folded_span));
    }
}

static void note_names(Inventory *inventory, const Pb__Ddl *ddl, GHashTable *changed) {
    if (ddl->kind == PB__DDL__KIND__TRIGGER || ddl->kind == PB__DDL__KIND__EVENT)
        return;
    for (size_t i = 0; i < ddl->n_names; i++) {
        const Pb__DdlName *name = ddl->names[i];
        if (name->role == PB__DDL_NAME__ROLE__MENTIONED)
            continue;
        add_named(inventory, ddl->kind, name);
        g_autofree char *span = span_name(name->database, name->table);
        if (name->table[0] == '\0')
            note_database(inventory, ddl->kind, name->database, changed);
        else
            g_hash_table_add(changed, span_fold(span));
    }
}

static bool uses_any(const SchemaObject *object, GHashTable *changed) {
    for (guint i = 0; i < object->uses->len; i++) {
        g_autofree char *folded = span_fold(object->uses->pdata[i]);
        if (g_hash_table_contains(changed, folded))
            return true;
    }
    return false;
}

/* A foreign key follows its parent's new name. A view stands or falls with what it reads, and takes the
 * views on top of it along; true if there may be more of those. */
static bool spread(Inventory *inventory, GHashTable *changed) {
    bool has_grown = false;
    for (guint i = 0; i < inventory->objects->len; i++) {
        SchemaObject *object = inventory->objects->pdata[i];
        if (!object->is_invalid && !g_hash_table_contains(changed, object->folded_span) &&
            !uses_any(object, changed))
            continue;
        object->is_stale = true;
        if (object->type == OBJECT_VIEW)
            has_grown |= g_hash_table_add(changed, g_strdup(object->folded_span));
    }
    return has_grown;
}

bool inventory_follow(Inventory *inventory, GPtrArray *statements) {
    g_autoptr(GHashTable) changed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bool is_understood = true;
    for (guint i = 0; i < statements->len; i++) {
        const Pb__Ddl *ddl = statements->pdata[i];
        is_understood &= ddl->kind != PB__DDL__KIND__UNKNOWN;
        note_names(inventory, ddl, changed);
    }
    for (guint i = 0; !is_understood && i < inventory->objects->len; i++) {
        SchemaObject *object = inventory->objects->pdata[i];
        object->is_stale = true;
    }
    bool may_spread = g_hash_table_size(changed) > 0;
    while (may_spread)
        may_spread = spread(inventory, changed);
    return is_understood;
}

static int compare_objects(const void *left, const void *right) {
    const SchemaObject *a = *(SchemaObject *const *)left;
    const SchemaObject *b = *(SchemaObject *const *)right;
    return a->type != b->type ? (int)a->type - (int)b->type : strcmp(a->span, b->span);
}

static void place(const Inventory *inventory, SchemaObject *object, GHashTable *placed, GPtrArray *order) {
    if (object == NULL || object->ddl == NULL || !g_hash_table_add(placed, object))
        return;
    for (guint i = 0; object->type == OBJECT_VIEW && i < object->uses->len; i++)
        place(inventory, g_hash_table_lookup(inventory->by_identity, object->uses->pdata[i]), placed, order);
    g_ptr_array_add(order, object);
}

GPtrArray *inventory_in_order(const Inventory *inventory) {
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    g_ptr_array_extend(sorted, inventory->objects, NULL, NULL);
    g_ptr_array_sort(sorted, compare_objects);
    g_autoptr(GHashTable) placed = g_hash_table_new(NULL, NULL);
    GPtrArray *order = g_ptr_array_new();
    for (guint i = 0; i < sorted->len; i++)
        place(inventory, sorted->pdata[i], placed, order);
    return order;
}
