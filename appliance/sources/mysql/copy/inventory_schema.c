#include "appliance/sources/mysql/copy/inventory_schema.h"

static Pb__SchemaTable *new_table(const SchemaObject *object, GHashTable *estimates) {
    Pb__SchemaTable *table = g_new(Pb__SchemaTable, 1);
    pb__schema_table__init(table);
    table->span = object->span;
    if (estimates != NULL)
        table->estimated_rows = GPOINTER_TO_SIZE(g_hash_table_lookup(estimates, object->span));
    return table;
}

/* A database that the target already has must get the source's defaults too, which later tables inherit.
 * The options follow the name, and NULL means that there are none. */
static Pb__Ddl *new_database_options(const Pb__Ddl *create) {
    const Pb__DdlName *name = create->names[0];
    if (name->offset + name->size >= create->text.len)
        return NULL;
    g_auto(Buffer) text = {0};
    buffer_add_text(&text, "ALTER DATABASE ");
    Pb__DdlName moved = *name;
    moved.offset = text.size;
    buffer_add(&text, create->text.data + name->offset, create->text.len - name->offset);
    Pb__Ddl alter = *create;
    alter.kind = PB__DDL__KIND__ALTER_DATABASE;
    alter.text = field_of_slice(buffer_slice(&text));
    alter.names = (Pb__DdlName *[]){&moved};
    return message_copy(&alter);
}

Pb__Schema *inventory_schema(const Inventory *inventory, bool (*has_rows)(const SchemaObject *object),
                             GHashTable *estimates) {
    g_autoptr(GPtrArray) objects = inventory_in_order(inventory);
    g_autoptr(GPtrArray) statements = g_ptr_array_new_with_free_func(message_free);
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    for (guint i = 0; i < objects->len; i++) {
        const SchemaObject *object = objects->pdata[i];
        g_ptr_array_add(statements, message_copy(object->ddl));
        Pb__Ddl *options = object->type == OBJECT_DATABASE ? new_database_options(object->ddl) : NULL;
        if (options != NULL)
            g_ptr_array_add(statements, options);
        if (has_rows(object))
            g_ptr_array_add(tables, new_table(object, estimates));
    }
    Pb__Schema schema = PB__SCHEMA__INIT;
    schema.statements = (Pb__Ddl **)statements->pdata;
    schema.n_statements = statements->len;
    schema.tables = (Pb__SchemaTable **)tables->pdata;
    schema.n_tables = tables->len;
    return message_copy(&schema);
}
