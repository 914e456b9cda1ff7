#include "appliance/rules/ddl_route.h"

#include "appliance/rules/ddl_text.h"
#include "appliance/rules/view_names.h"
#include "proto/span.h"

/* Once one name changes, all are written in full, so that none depends on the default database. */
typedef struct {
    const TableRules *rules;
    DdlEdit edit;
    bool has_renamed;
} Routing;

typedef struct {
    char *database;
    char *name; /* Empty for the database itself. */
} Target;

static void target_clear(Target *target) {
    g_free(target->database);
    g_free(target->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Target, target_clear)

static Target route_table(Routing *routing, const char *database, const char *table) {
    Target target;
    table_rules_route(routing->rules, database, table, &target.database, &target.name);
    routing->has_renamed |= !g_str_equal(database, target.database) || !g_str_equal(table, target.name);
    return target;
}

static Target route_with_database(Routing *routing, const char *database, const char *name) {
    Target target = {table_rules_route_database(routing->rules, database), g_strdup(name)};
    routing->has_renamed |= !g_str_equal(database, target.database);
    return target;
}

static char *spell(const Target *target) {
    return target->name[0] == '\0' ? quote_name(target->database) : span_name(target->database, target->name);
}

static void write_name(Routing *routing, size_t offset, size_t size, const Target *target) {
    g_autofree char *name = spell(target);
    g_autofree char *spaced = g_strconcat(name, size == 0 ? " " : "", NULL);
    ddl_edit_replace(&routing->edit, offset, size, spaced);
}

static void route_own_names(Routing *routing, const Pb__Ddl *ddl) {
    bool are_tables = ddl->kind >= PB__DDL__KIND__CREATE_TABLE && ddl->kind <= PB__DDL__KIND__VIEW;
    for (size_t i = 0; i < ddl->n_names; i++) {
        const Pb__DdlName *name = ddl->names[i];
        g_auto(Target) target = are_tables ? route_table(routing, name->database, name->table)
                                           : route_with_database(routing, name->database, name->table);
        write_name(routing, name->offset, name->size, &target);
    }
}

/* A trigger lives in its table's database. */
static bool route_trigger(Routing *routing, const Pb__Ddl *ddl) {
    ScannedName table;
    if (!ddl_trigger_table(ddl, &table))
        return false;
    g_auto(Target) source = {table.database, table.table};
    g_auto(Target) target = route_table(routing, source.database, source.name);
    const Pb__DdlName *trigger = ddl->names[0];
    write_name(routing, trigger->offset, trigger->size, &(Target){target.database, trigger->table});
    write_name(routing, table.offset, table.size, &target);
    return true;
}

/* A renamed table takes its old name as an alias, by which the query's columns then find it. */
static void route_view_name(Routing *routing, const ViewName *name) {
    g_auto(Target) target = name->kind == VIEW_FUNCTION
                                ? route_with_database(routing, name->database, name->name)
                                : route_table(routing, name->database, name->name);
    bool is_renamed = !g_str_equal(name->name, target.name);
    g_autofree char *alias = quote_name(name->name);
    g_autofree char *full = spell(&target);
    g_autofree char *aliased = g_strconcat(full, " ", alias, NULL);
    const char *part = full;
    if (is_renamed && name->kind == VIEW_QUALIFIER)
        part = alias;
    else if (is_renamed && name->lacks_alias)
        part = aliased;
    ddl_edit_replace(&routing->edit, name->offset, name->size, part);
}

Pb__Ddl *ddl_route(const TableRules *rules, const Pb__Ddl *ddl, GError **error) {
    if (!table_rules_have_routes(rules))
        return message_copy(ddl);
    Routing routing = {.rules = rules, .edit.ddl = ddl};
    g_auto(Target) session = route_with_database(&routing, ddl->database, "");
    if (!route_trigger(&routing, ddl))
        route_own_names(&routing, ddl);
    g_autoptr(GArray) read = view_names(ddl);
    for (guint i = 0; i < read->len; i++)
        route_view_name(&routing, &g_array_index(read, ViewName, i));
    g_autoptr(Pb__Ddl) routed =
        ddl_edit_finish(&routing.edit, session.database, routing.has_renamed ? error : NULL);
    return routing.has_renamed ? g_steal_pointer(&routed) : message_copy(ddl);
}
