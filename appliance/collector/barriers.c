#include "appliance/collector/barriers.h"

#include "proto/span.h"

struct Barriers {
    GQueue all;
    GQueue wide;          /* Those whose scope is not SCOPE_TABLES. */
    GHashTable *by_table; /* A GQueue for each name. */
};

Barriers *barriers_new(void) {
    Barriers *barriers = g_new0(Barriers, 1);
    barriers->by_table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_queue_free);
    return barriers;
}

void barriers_free(Barriers *barriers) {
    while (barriers_first(barriers) != NULL)
        barriers_remove(barriers, barriers_first(barriers));
    g_hash_table_unref(barriers->by_table);
    g_free(barriers);
}

Barrier *barriers_first(const Barriers *barriers) {
    return barriers->all.head == NULL ? NULL : barriers->all.head->data;
}

static BarrierScope scope_of(const Pb__Ddl *ddl) {
    if (ddl->kind == PB__DDL__KIND__UNKNOWN || ddl->n_names == 0)
        return SCOPE_EVERYTHING;
    if (ddl->kind <= PB__DDL__KIND__DROP_DATABASE)
        return SCOPE_DATABASE;
    if (ddl->kind == PB__DDL__KIND__ROUTINE)
        return SCOPE_ROUTINE;
    return ddl->kind <= PB__DDL__KIND__RENAME_TABLE ? SCOPE_TABLES : SCOPE_ALL_DDL;
}

static void file_under_table(Barriers *barriers, Barrier *barrier, const Pb__DdlName *name) {
    g_autofree char *span = span_name(name->database, name->table);
    g_autofree char *table = span_fold(span);
    GQueue *queue = g_hash_table_lookup(barriers->by_table, table);
    if (queue == NULL) {
        queue = g_queue_new();
        g_hash_table_insert(barriers->by_table, g_strdup(table), queue);
    }
    if (g_queue_peek_tail(queue) == barrier)
        return;
    g_queue_push_tail(queue, barrier);
    g_ptr_array_add(barrier->tables, g_steal_pointer(&table));
}

Barrier *barriers_add(Barriers *barriers, Position position, Pb__Ddl *ddl) {
    Barrier *barrier = g_new(Barrier, 1);
    *barrier = (Barrier){.position = position,
                         .ddl = ddl,
                         .scope = scope_of(ddl),
                         .tables = g_ptr_array_new_with_free_func(g_free),
                         .link.data = barrier};
    g_autofree char *database = quote_name(ddl->n_names == 0 ? "" : ddl->names[0]->database);
    g_autofree char *prefix = g_strconcat(database, ".", NULL);
    barrier->database = span_fold(prefix);
    g_queue_push_tail_link(&barriers->all, &barrier->link);
    if (barrier->scope != SCOPE_TABLES)
        g_queue_push_tail(&barriers->wide, barrier);
    for (size_t i = 0; barrier->scope == SCOPE_TABLES && i < ddl->n_names; i++)
        file_under_table(barriers, barrier, ddl->names[i]);
    return barrier;
}

void barriers_remove(Barriers *barriers, Barrier *barrier) {
    g_queue_unlink(&barriers->all, &barrier->link);
    if (barrier->scope != SCOPE_TABLES)
        g_queue_remove(&barriers->wide, barrier);
    for (guint i = 0; i < barrier->tables->len; i++) {
        GQueue *queue = g_hash_table_lookup(barriers->by_table, barrier->tables->pdata[i]);
        g_queue_remove(queue, barrier);
        if (g_queue_is_empty(queue))
            g_hash_table_remove(barriers->by_table, barrier->tables->pdata[i]);
    }
    g_ptr_array_unref(barrier->tables);
    g_free(barrier->database);
    message_free(barrier->ddl);
    g_free(barrier);
}

static Position first_naming(const Barriers *barriers, const char *table) {
    GQueue *queue = g_hash_table_lookup(barriers->by_table, table);
    return queue == NULL ? POSITION_MAX : ((const Barrier *)g_queue_peek_head(queue))->position;
}

Position barriers_gate(const Barriers *barriers, const char *table) {
    Position gate = first_naming(barriers, table);
    for (const GList *next = barriers->wide.head; next != NULL; next = next->next) {
        const Barrier *wide = next->data;
        if (wide->scope == SCOPE_EVERYTHING ||
            (wide->scope == SCOPE_DATABASE && g_str_has_prefix(table, wide->database)))
            return position_min(gate, wide->position);
    }
    return gate;
}

static bool reaches_into(const Barrier *barrier, const char *database) {
    for (guint i = 0; i < barrier->tables->len; i++) {
        if (g_str_has_prefix(barrier->tables->pdata[i], database))
            return true;
    }
    return g_str_equal(barrier->database, database);
}

/* Constraints' names are unique in a database, so a DDL that takes one waits for any that may free it. */
static bool waits_for_earlier(const Barrier *barrier, const Barrier *earlier) {
    if (barrier->scope >= SCOPE_ALL_DDL)
        return true;
    if (barrier->scope == SCOPE_ROUTINE)
        return earlier->scope != SCOPE_TABLES && reaches_into(earlier, barrier->database);
    return (barrier->scope == SCOPE_DATABASE || barrier->ddl->names_constraint) &&
           reaches_into(earlier, barrier->database);
}

bool barriers_is_next(const Barriers *barriers, const Barrier *barrier, const GPtrArray *tables) {
    for (const GList *next = barriers->wide.head; next != NULL; next = next->next) {
        const Barrier *wide = next->data;
        if (!position_before(wide->position, barrier->position))
            break;
        if (wide->scope >= SCOPE_ALL_DDL)
            return false;
    }
    for (guint i = 0; i < tables->len; i++) {
        if (position_before(barriers_gate(barriers, tables->pdata[i]), barrier->position))
            return false;
    }
    bool looks_back = barrier->scope != SCOPE_TABLES || barrier->ddl->names_constraint;
    for (const GList *earlier = barrier->link.prev; looks_back && earlier != NULL; earlier = earlier->prev) {
        if (waits_for_earlier(barrier, earlier->data))
            return false;
    }
    return true;
}
