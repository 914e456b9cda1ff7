/* Configurations for tests, from short texts. */
#pragma once

#include "appliance/config/config.h"
#include "proto/message.h"

static inline void add_route_text(Pb__Config *config, const char *text) {
    g_auto(GStrv) parts = g_strsplit(text, ">", 2);
    g_auto(GStrv) target = g_strsplit(parts[1], ".", 2);
    Pb__Route route = PB__ROUTE__INIT;
    route.matcher = parts;
    route.n_matcher = 1;
    route.target_schema = target[0];
    route.target_table = target[1];
    config->routes = g_renew(Pb__Route *, config->routes, config->n_routes + 1);
    config->routes[config->n_routes++] = message_copy(&route);
}

/* Both are lists with semicolons. A route is "matcher>schema.table". */
static inline Pb__Config *config_of(const char *rules, const char *routes) {
    g_auto(GStrv) rule_list = g_strsplit(rules, ";", 0);
    Pb__Config filter = PB__CONFIG__INIT;
    filter.rules = rule_list;
    filter.n_rules = g_strv_length(rule_list);
    Pb__Config *config = message_copy(&filter);
    g_auto(GStrv) route_list = g_strsplit(routes, ";", 0);
    for (char **route = route_list; *route != NULL; route++)
        add_route_text(config, *route);
    return config;
}
