#include "sinks/kafka/dispatch.h"

#include "proto/matcher.h"
#include "sinks/kafka/topic_name.h"

typedef struct {
    Pb__Route *route;
    Matcher *matcher;
} Rule;

struct Dispatch {
    char *default_topic;
    GArray *rules;
};

static void rule_clear(void *data) {
    Rule *rule = data;
    message_free(rule->route);
    matcher_free(rule->matcher);
}

static PartitionKind kind_of(const Pb__Route *route) {
    if (g_str_equal(route->partition, "index-value") || g_str_equal(route->partition, "rowid"))
        return PARTITION_BY_KEY;
    if (g_str_equal(route->partition, "columns"))
        return PARTITION_BY_COLUMNS;
    return g_str_equal(route->partition, "ts") ? PARTITION_BY_TS : PARTITION_BY_TABLE;
}

static bool check_route(const Pb__Route *route, GError **error) {
    PartitionKind kind = kind_of(route);
    if (kind == PARTITION_BY_COLUMNS && route->n_columns == 0)
        return fail(
            error,
            "a dispatcher has partition = \"columns\", but no columns\nhint: List them as columns = [...].");
    if (route->n_columns > 0 && kind != PARTITION_BY_COLUMNS &&
        (kind != PARTITION_BY_KEY || route->index[0] == '\0'))
        return fail(error, "a dispatcher has columns, which its partition does not go by\nhint: Add "
                           "partition = \"columns\".");
    if (route->index[0] != '\0' && kind != PARTITION_BY_KEY)
        return fail(error, "a dispatcher has an index, which its partition does not go by\nhint: Add "
                           "partition = \"index-value\".");
    return route->topic[0] == '\0' || topic_expression_check(route->topic, error);
}

static bool add_rule(Dispatch *dispatch, const Pb__Route *route, bool case_sensitive, GError **error) {
    if (!check_route(route, error))
        return false;
    if (route->topic[0] == '\0' && route->partition[0] == '\0')
        return true;
    Matcher *matcher = matcher_new_tables(route->matcher, route->n_matcher, case_sensitive, error);
    if (matcher != NULL)
        g_array_append_val(dispatch->rules, ((Rule){message_copy(route), matcher}));
    return matcher != NULL;
}

Dispatch *dispatch_new(const Pb__Config *config, const char *default_topic, GError **error) {
    g_autoptr(Dispatch) dispatch = g_new(Dispatch, 1);
    *dispatch = (Dispatch){g_strdup(default_topic), g_array_new(false, false, sizeof(Rule))};
    g_array_set_clear_func(dispatch->rules, rule_clear);
    for (size_t i = 0; config != NULL && i < config->n_routes; i++) {
        if (!add_rule(dispatch, config->routes[i], config->case_sensitive, error))
            return NULL;
    }
    return g_steal_pointer(&dispatch);
}

void dispatch_free(Dispatch *dispatch) {
    g_free(dispatch->default_topic);
    g_array_unref(dispatch->rules);
    g_free(dispatch);
}

static const Pb__Route *route_of(const Dispatch *dispatch, const char *database, const char *table) {
    static const Pb__Route none = PB__ROUTE__INIT;
    for (guint i = 0; table[0] != '\0' && i < dispatch->rules->len; i++) {
        const Rule *rule = &g_array_index(dispatch->rules, Rule, i);
        if (matcher_has_table(rule->matcher, database, table))
            return rule->route;
    }
    return &none;
}

char *dispatch_topic(const Dispatch *dispatch, const char *database, const char *table) {
    const char *expression = route_of(dispatch, database, table)->topic;
    return expression[0] == '\0' ? g_strdup(dispatch->default_topic)
                                 : topic_expression_fill(expression, database, table);
}

PartitionRule dispatch_partition_rule(const Dispatch *dispatch, const char *database, const char *table) {
    const Pb__Route *route = route_of(dispatch, database, table);
    bool is_primary = g_ascii_strcasecmp(route->index, "primary") == 0;
    return (PartitionRule){kind_of(route), is_primary ? "" : route->index, route->columns, route->n_columns};
}
