#include "appliance/rules/table_rules.h"

#include "proto/matcher.h"
#include "proto/span.h"

#include <string.h>

#define SCHEMA_PLACE "{schema}"
#define TABLE_PLACE "{table}"

typedef struct {
    Matcher *matcher;
    char *database;
    char *table;
    Extraction *extraction;
    bool merges;
} Route;

struct TableRules {
    Matcher *filter;
    GArray *routes;
};

static void clear_route(void *element) {
    Route *route = element;
    matcher_free(route->matcher);
    extraction_free(route->extraction);
    g_free(route->database);
    g_free(route->table);
}

/* In one pass, so that a name that looks like a placeholder stays as it is. */
static char *fill_pattern(const char *pattern, const char *database, const char *table) {
    GString *name = g_string_new(NULL);
    while (*pattern != '\0') {
        if (g_str_has_prefix(pattern, SCHEMA_PLACE)) {
            g_string_append(name, database);
            pattern += strlen(SCHEMA_PLACE);
        } else if (g_str_has_prefix(pattern, TABLE_PLACE)) {
            g_string_append(name, table);
            pattern += strlen(TABLE_PLACE);
        } else {
            g_string_append_c(name, *pattern++);
        }
    }
    return g_string_free(name, false);
}

bool route_pattern_check(const char *pattern, GError **error) {
    if (!g_utf8_validate(pattern, -1, NULL))
        return fail(error, "a route's target is not valid UTF-8\nhint: Write it in UTF-8.");
    g_autofree char *fixed = fill_pattern(pattern, "", "");
    if (strpbrk(fixed, "{}") == NULL)
        return true;
    return fail(error,
                "the route's target \"%s\" has an unknown placeholder\n"
                "hint: Only " SCHEMA_PLACE " and " TABLE_PLACE " can stand in braces.",
                pattern);
}

bool route_changes_tables(const Pb__Route *route) {
    return *route->target_schema != '\0' || *route->target_table != '\0' || route->n_extract_columns > 0;
}

static bool has_place(const Route *route, const char *place) {
    return strstr(route->database, place) != NULL || strstr(route->table, place) != NULL;
}

/* Its target leaves out a name in which its tables may differ. */
static bool folds_names(const Route *route) {
    return (!has_place(route, SCHEMA_PLACE) && !matcher_names_one_database(route->matcher)) ||
           (!has_place(route, TABLE_PLACE) && !matcher_names_one_table(route->matcher));
}

static bool add_route(TableRules *rules, const Pb__Route *given, const Pb__Config *config, GError **error) {
    if (!route_changes_tables(given))
        return true;
    if (!route_pattern_check(given->target_schema, error) || !route_pattern_check(given->target_table, error))
        return false;
    if (database_is_internal(given->target_schema))
        return fail(error,
                    "a route leads into %s, which is the server's or ringfeed's own\n"
                    "hint: Choose another target-schema.",
                    given->target_schema);
    Route route = {.matcher =
                       matcher_new_tables(given->matcher, given->n_matcher, config->case_sensitive, error)};
    if (route.matcher == NULL)
        return false;
    route.database = g_strdup(*given->target_schema != '\0' ? given->target_schema : SCHEMA_PLACE);
    route.table = g_strdup(*given->target_table != '\0' ? given->target_table : TABLE_PLACE);
    route.merges = folds_names(&route) || given->n_extract_columns > 0 || config->shard_mode[0] != '\0';
    route.extraction = extraction_new(given, error);
    g_array_append_val(rules->routes, route);
    return route.extraction != NULL;
}

TableRules *table_rules_new(const Pb__Config *config, GError **error) {
    static const Pb__Config none = PB__CONFIG__INIT;
    static char *const everything[] = {"*.*"};
    if (config == NULL)
        config = &none;
    g_autoptr(TableRules) rules = g_new0(TableRules, 1);
    rules->routes = g_array_new(false, false, sizeof(Route));
    g_array_set_clear_func(rules->routes, clear_route);
    rules->filter = matcher_new_tables(config->n_rules > 0 ? config->rules : everything,
                                       MAX(config->n_rules, 1), config->case_sensitive, error);
    if (rules->filter == NULL)
        return NULL;
    for (size_t i = 0; i < config->n_routes; i++) {
        if (!add_route(rules, config->routes[i], config, error))
            return NULL;
    }
    return g_steal_pointer(&rules);
}

void table_rules_free(TableRules *rules) {
    if (rules == NULL)
        return;
    matcher_free(rules->filter);
    g_array_unref(rules->routes);
    g_free(rules);
}

bool table_rules_want_table(const TableRules *rules, const char *database, const char *table) {
    return !database_is_internal(database) && matcher_has_table(rules->filter, database, table);
}

bool table_rules_want_span(const TableRules *rules, const char *span) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    return span_split(span, &database, &table) && table_rules_want_table(rules, database, table);
}

bool table_rules_want_database(const TableRules *rules, const char *database) {
    return !database_is_internal(database) && matcher_has_database(rules->filter, database);
}

bool table_rules_want_whole_database(const TableRules *rules, const char *database) {
    return !database_is_internal(database) && matcher_has_whole_database(rules->filter, database);
}

bool table_rules_have_routes(const TableRules *rules) {
    return rules->routes->len > 0;
}

static const Route *route_of_table(const TableRules *rules, const char *database, const char *table) {
    for (guint i = 0; i < rules->routes->len && !database_is_internal(database); i++) {
        const Route *route = &g_array_index(rules->routes, Route, i);
        if (matcher_has_table(route->matcher, database, table))
            return route;
    }
    return NULL;
}

void table_rules_route(const TableRules *rules, const char *database, const char *table,
                       char **target_database, char **target_table) {
    const Route *route = route_of_table(rules, database, table);
    *target_database = route == NULL ? g_strdup(database) : fill_pattern(route->database, database, table);
    *target_table = route == NULL ? g_strdup(table) : fill_pattern(route->table, database, table);
}

GArray *table_rules_extract(const TableRules *rules, const char *source_id, const char *database,
                            const char *table) {
    const Route *route = route_of_table(rules, database, table);
    GArray *columns = extracted_array_new();
    if (route != NULL)
        extraction_apply(route->extraction, source_id, database, table, columns);
    return columns;
}

char *table_rules_route_span(const TableRules *rules, const char *span) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (!span_split(span, &database, &table))
        return g_strdup(span);
    g_autofree char *target_database = NULL;
    g_autofree char *target_table = NULL;
    table_rules_route(rules, database, table, &target_database, &target_table);
    return span_name(target_database, target_table);
}

static const Route *route_of_database(const TableRules *rules, const char *database) {
    for (guint i = 0; i < rules->routes->len && database[0] != '\0' && !database_is_internal(database); i++) {
        const Route *route = &g_array_index(rules->routes, Route, i);
        if (strstr(route->database, TABLE_PLACE) == NULL &&
            matcher_has_whole_database(route->matcher, database))
            return route;
    }
    return NULL;
}

char *table_rules_route_database(const TableRules *rules, const char *database) {
    const Route *route = route_of_database(rules, database);
    return route == NULL ? g_strdup(database) : fill_pattern(route->database, database, "");
}

GPtrArray *table_rules_side_databases(const TableRules *rules, const char *database) {
    GPtrArray *targets = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *usual = table_rules_route_database(rules, database);
    for (guint i = 0; i < rules->routes->len; i++) {
        const Route *route = &g_array_index(rules->routes, Route, i);
        g_autofree char *target = fill_pattern(route->database, database, "");
        if (strstr(route->database, TABLE_PLACE) == NULL && !g_str_equal(target, usual) &&
            matcher_has_database(route->matcher, database))
            g_ptr_array_add(targets, g_steal_pointer(&target));
        if (matcher_has_every_table(route->matcher, database))
            return targets;
    }
    if (!g_str_equal(database, usual)) /* For the tables that every route leaves out. */
        g_ptr_array_add(targets, g_strdup(database));
    return targets;
}

/* The sink may take names that differ in case for one. */
static bool may_lead_into(const Route *route, const char *database) {
    g_autofree char *pattern = fill_pattern(route->database, "*", "*");
    g_autofree char *folded_pattern = span_fold(pattern);
    g_autofree char *folded = span_fold(database);
    return !g_str_equal(route->database, SCHEMA_PLACE) && g_pattern_match_simple(folded_pattern, folded);
}

bool table_rules_share_database(const TableRules *rules, const char *database) {
    const Route *own = route_of_database(rules, database);
    if (own != NULL && strstr(own->database, SCHEMA_PLACE) == NULL &&
        !matcher_names_one_database(own->matcher))
        return true;
    g_autofree char *target = table_rules_route_database(rules, database);
    for (guint i = 0; i < rules->routes->len; i++) {
        const Route *route = &g_array_index(rules->routes, Route, i);
        if (route != own && may_lead_into(route, target))
            return true;
    }
    return false;
}

bool table_rules_mirror_database(const TableRules *rules, const char *database) {
    for (guint i = 0; i < rules->routes->len; i++) {
        if (matcher_has_database(g_array_index(rules->routes, Route, i).matcher, database))
            return false;
    }
    return matcher_has_every_table(rules->filter, database) && !table_rules_share_database(rules, database);
}

/* Names that a routed table may have had. Routing them forward tells which it did have. */
typedef struct {
    GPtrArray *databases;
    GPtrArray *tables;
    GStringChunk *pieces;
} Guesses;

/* Guesses each piece of `name` that the pattern's first placeholder, or a later one, could stand for. */
static bool guess_from(const char *pattern, const char *name, Guesses *guesses) {
    while (*pattern != '{' && *pattern != '\0' && *pattern == *name) {
        pattern++;
        name++;
    }
    if (*pattern != '{')
        return *pattern == *name;
    bool is_database = g_str_has_prefix(pattern, SCHEMA_PLACE);
    const char *rest = pattern + strlen(is_database ? SCHEMA_PLACE : TABLE_PLACE);
    bool fits = false;
    for (size_t size = strlen(name); size > 0; size--) {
        if (guess_from(rest, name + size, guesses)) {
            char *piece = g_string_chunk_insert_len(guesses->pieces, name, (gssize)size);
            g_ptr_array_add(is_database ? guesses->databases : guesses->tables, piece);
            fits = true;
        }
    }
    return fits;
}

static char *try_guess(const TableRules *rules, const char *database, const char *table, const char *target) {
    if (!table_rules_want_table(rules, database, table))
        return NULL;
    g_autofree char *span = span_name(database, table);
    g_autofree char *routed = table_rules_route_span(rules, span);
    return g_str_equal(routed, target) ? g_steal_pointer(&span) : NULL;
}

static char *try_guesses(const TableRules *rules, const Guesses *guesses, const char *target) {
    char *found = NULL;
    for (guint i = 0; found == NULL && i < guesses->databases->len; i++) {
        for (guint n = 0; found == NULL && n < guesses->tables->len; n++)
            found = try_guess(rules, guesses->databases->pdata[i], guesses->tables->pdata[n], target);
    }
    return found;
}

char *table_rules_find_source(const TableRules *rules, const char *target, const char *likely_database) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (!span_split(target, &database, &table))
        return NULL;
    for (guint i = 0; i < rules->routes->len; i++) {
        const Route *route = &g_array_index(rules->routes, Route, i);
        g_autoptr(GPtrArray) databases = g_ptr_array_new();
        g_autoptr(GPtrArray) tables = g_ptr_array_new();
        g_autoptr(GStringChunk) pieces = g_string_chunk_new(strlen(target));
        Guesses guesses = {databases, tables, pieces};
        if (likely_database != NULL)
            g_ptr_array_add(databases, (char *)likely_database);
        if (!guess_from(route->database, database, &guesses) || !guess_from(route->table, table, &guesses))
            continue;
        matcher_list_names(route->matcher, databases, tables);
        char *found = try_guesses(rules, &guesses, target);
        if (found != NULL)
            return found;
    }
    return try_guess(rules, database, table, target);
}

/* Whether the route may give a table these names. */
static bool may_give(const Route *route, const char *database, const char *table) {
    g_autoptr(GPtrArray) databases = g_ptr_array_new();
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_autoptr(GStringChunk) pieces = g_string_chunk_new(strlen(database) + strlen(table));
    Guesses guesses = {databases, tables, pieces};
    if (!guess_from(route->database, database, &guesses) || !guess_from(route->table, table, &guesses))
        return false;
    for (guint i = 0; i < MAX(databases->len, 1); i++) {
        for (guint n = 0; n < MAX(tables->len, 1); n++) {
            if (matcher_may_have(route->matcher, databases->len == 0 ? NULL : databases->pdata[i],
                                 tables->len == 0 ? NULL : tables->pdata[n]))
                return true;
        }
    }
    return false;
}

bool table_rules_merge_into(const TableRules *rules, const char *target) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    if (rules->routes->len == 0 || !span_split(target, &database, &table))
        return false;
    unsigned count = 0;
    for (guint i = 0; i < rules->routes->len; i++) {
        const Route *route = &g_array_index(rules->routes, Route, i);
        if (!may_give(route, database, table))
            continue;
        /* One such as `crm.*` to `dw` could give any name in dw, so only those that pick tables count. */
        count += matcher_names_one_table(route->matcher);
        if (route->merges || count > 1)
            return true;
    }
    return false;
}

bool table_rules_may_merge(const TableRules *rules) {
    unsigned count = 0;
    for (guint i = 0; i < rules->routes->len; i++) {
        const Route *route = &g_array_index(rules->routes, Route, i);
        count += matcher_names_one_table(route->matcher);
        if (route->merges || count > 1)
            return true;
    }
    return false;
}
