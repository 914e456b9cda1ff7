#include "sinks/kafka/router.h"

#include "proto/duty.h"
#include "proto/span.h"
#include "sinks/kafka/active_tables.h"
#include "sinks/kafka/index_columns.h"
#include "sinks/kafka/topics.h"

struct Router {
    Topics topics;
    Dispatch *dispatch;
    char *source_uri;
    ActiveTables *tables;
    /* For a format that has a topic for each table: that table's target, by the topic's name. A deputy sees
     * no DDL that frees a topic, so it leaves this to its maintainer. */
    bool is_deputy;
    GMutex owners_lock;
    GHashTable *owners;
    /* The first session's */
    GPtrArray *new_spans; /* The active tables, where the topics do not reflect them yet. */
    GPtrArray *active_topics;
};

void table_route_free(void *route) {
    partitioner_free(((TableRoute *)route)->partitioner);
    g_free(route);
}

Router *router_new(Producer *producer, const Pb__Changefeed *definition, GError **error) {
    Dispatch *dispatch = dispatch_new(definition->config, producer_options(producer)->topic, error);
    if (dispatch == NULL)
        return NULL;
    Router *router = g_new(Router, 1);
    *router = (Router){.topics.producer = producer,
                       .dispatch = dispatch,
                       .source_uri = g_strdup(definition->source_uri),
                       .is_deputy = duty_is_deputy(definition->duty),
                       .owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                       .active_topics = g_ptr_array_new()};
    g_mutex_init(&router->topics.lock);
    g_mutex_init(&router->owners_lock);
    return router;
}

void router_free(Router *router) {
    g_mutex_clear(&router->topics.lock);
    g_mutex_clear(&router->owners_lock);
    dispatch_free(router->dispatch);
    g_free(router->source_uri);
    g_clear_pointer(&router->tables, active_tables_free);
    g_hash_table_unref(router->owners);
    g_clear_pointer(&router->new_spans, g_ptr_array_unref);
    g_ptr_array_unref(router->active_topics);
    g_free(router);
}

static Topic *default_topic(Router *router, GError **error) {
    return topics_get(&router->topics, producer_options(router->topics.producer)->topic, error);
}

bool router_probe(Router *router, GError **error) {
    return topics_probe(&router->topics, producer_options(router->topics.producer)->topic, error);
}

bool router_start(Router *router, const char *checkpoint_path, GError **error) {
    router->tables = active_tables_load(checkpoint_path, error);
    return router->tables != NULL && default_topic(router, error) != NULL;
}

static Topic *topic_of(Router *router, const char *database, const char *table, GError **error) {
    g_autofree char *name = dispatch_topic(router->dispatch, database, table);
    return topics_get(&router->topics, name, error);
}

static bool claim_topic(Router *router, const Codec *codec, const char *topic, const char *target,
                        GError **error) {
    if (!codec->ops->has_topic_per_table || router->is_deputy)
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&router->owners_lock);
    const char *owner = g_hash_table_lookup(router->owners, topic);
    if (owner != NULL && !g_str_equal(owner, target))
        return fail(error,
                    "the topic %s has the rows of %s, and this protocol needs a topic for each table\n"
                    "hint: Add a dispatcher with topic = \"{schema}_{table}\".",
                    topic, owner);
    g_hash_table_insert(router->owners, g_strdup(topic), g_strdup(target));
    return true;
}

static Partitioner *partitioner_of(const Router *router, const char *database, const char *name,
                                   MessageTable *table, GError **error) {
    PartitionRule rule = dispatch_partition_rule(router->dispatch, database, name);
    g_autoptr(GPtrArray) index_columns = NULL;
    if (rule.index[0] != '\0' && rule.column_count == 0) {
        g_autofree char *span = span_name(database, name);
        index_columns = index_columns_read(router->source_uri, span, rule.index, error);
        if (index_columns == NULL)
            return NULL;
        rule.columns = (char *const *)index_columns->pdata;
        rule.column_count = index_columns->len;
    }
    Partitioner *partitioner = partitioner_new(&rule, database, name, table->definition, error);
    if (partitioner != NULL && rule.index[0] != '\0' && table->sink->splits_key_changes) {
        const GArray *columns = partitioner_columns(partitioner);
        g_array_append_vals(table->split_columns, columns->data, columns->len);
    }
    return partitioner;
}

bool router_route_table(Router *router, const SinkTable *names, MessageTable *table, GError **error) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (!span_split(names->span, &database, &name))
        return fail(error, "the table's name is damaged\nhint: Report this fault.");
    Topic *topic = topic_of(router, database, name, error);
    if (topic == NULL)
        return false;
    if (!claim_topic(router, table->sink->codec, topic->name, names->target, error))
        return false;
    TableRoute route = {topic, partitioner_of(router, database, name, table, error)};
    if (route.partitioner == NULL)
        return false;
    active_tables_add(router->tables, database, name);
    table->topic = topic->name;
    table->route = g_memdup2(&route, sizeof route);
    return true;
}

bool router_note_table(Router *router, const Codec *codec, const SinkTable *names, GError **error) {
    g_autofree char *database = NULL;
    g_autofree char *name = NULL;
    if (!span_split(names->span, &database, &name))
        return fail(error, "the table's name is damaged\nhint: Report this fault.");
    g_autofree char *topic = dispatch_topic(router->dispatch, database, name);
    active_tables_add(router->tables, database, name);
    return claim_topic(router, codec, topic, names->target, error);
}

static void forget_table(Router *router, const char *database, const char *table) {
    active_tables_remove(router->tables, database, table);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&router->owners_lock);
    g_hash_table_remove_all(router->owners);
}

void router_note_ddl(Router *router, const DdlEvent *ddl) {
    bool drops_database = ddl->whole != NULL && ddl->whole->kind == PB__DDL__KIND__DROP_DATABASE;
    if (ddl->old_table != NULL)
        forget_table(router, ddl->old_database, ddl->old_table);
    if (drops_database || ddl->action == DDL_DROP_TABLE)
        forget_table(router, ddl->database, ddl->table);
    else if (ddl->action != DDL_OTHER && ddl->table[0] != '\0')
        active_tables_add(router->tables, ddl->database, ddl->table);
}

/* Routines, triggers and events have names too, but are no tables. A rename goes where the rows went so far.
 */
Topic *router_ddl_topic(Router *router, const DdlEvent *ddl, GError **error) {
    if (ddl->whole != NULL && ddl->whole->kind > PB__DDL__KIND__VIEW)
        return default_topic(router, error);
    if (ddl->old_table != NULL)
        return topic_of(router, ddl->old_database, ddl->old_table, error);
    return topic_of(router, ddl->database, ddl->table, error);
}

bool router_save(Router *router, GError **error) {
    GPtrArray *spans = NULL;
    bool is_saved = active_tables_save(router->tables, &spans, error);
    if (spans != NULL) {
        g_clear_pointer(&router->new_spans, g_ptr_array_unref);
        router->new_spans = spans;
    }
    return is_saved;
}

/* A topic that somebody has deleted, or that has had no message yet, is not created for watermarks alone. */
static bool add_active_topic(Router *router, const char *span, GHashTable *seen, GError **error) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (!span_split(span, &database, &table))
        return true;
    char *name = dispatch_topic(router->dispatch, database, table);
    Topic *topic = NULL;
    if (g_hash_table_add(seen, name) && !topics_find(&router->topics, name, &topic, error))
        return false;
    if (topic != NULL)
        g_ptr_array_add(router->active_topics, topic);
    return true;
}

const GPtrArray *router_active_topics(Router *router, GError **error) {
    if (router->active_topics->len == 0 && !router_save(router, error))
        return NULL;
    g_autoptr(GPtrArray) spans = g_steal_pointer(&router->new_spans);
    if (spans == NULL)
        return router->active_topics;
    Topic *first = default_topic(router, error);
    if (first == NULL)
        return NULL;
    g_ptr_array_set_size(router->active_topics, 0);
    g_ptr_array_add(router->active_topics, first);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_hash_table_add(seen, g_strdup(first->name));
    for (guint i = 0; i < spans->len; i++) {
        if (!add_active_topic(router, spans->pdata[i], seen, error))
            return NULL;
    }
    return router->active_topics;
}
