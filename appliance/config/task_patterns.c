#include "appliance/config/task_patterns.h"

#include "appliance/rules/spelling.h"
#include "proto/matcher.h"

#include <string.h>

static void add_literal(GString *out, char letter) {
    if (!g_ascii_isalnum(letter) && letter != '_' && (guchar)letter < 0x80)
        g_string_append_c(out, '\\');
    g_string_append_c(out, letter);
}

/* `set` is at a "[" that is closed. Returns where. */
static const char *add_set(GString *out, const char *set) {
    bool is_negated = set[1] == '!';
    g_string_append(out, is_negated ? "[^" : "[");
    for (set += is_negated ? 2 : 1; *set != ']'; set++) {
        if (*set == '-')
            g_string_append_c(out, '-');
        else
            add_literal(out, *set);
    }
    g_string_append_c(out, ']');
    return set;
}

/* A rule's wildcards and a regular expression differ only in how they spell `*` and `?`. */
static void add_wildcards(GString *out, const char *pattern, const char *any_text, const char *any_letter) {
    for (const char *next = pattern; *next != '\0'; next++) {
        if (*next == '*' || *next == '?')
            g_string_append(out, *next == '*' ? any_text : any_letter);
        else if (*next == '[' && strchr(next, ']') != NULL)
            next = add_set(out, next);
        else
            add_literal(out, *next);
    }
}

/* For a place between slashes. */
static void add_regex(GString *out, const char *regex) {
    for (const char *next = regex; *next != '\0'; next++) {
        if (*next == '\\' && next[1] != '\0')
            g_string_append_c(out, *next++);
        else if (*next == '/')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *next);
    }
}

static void add_part(GString *out, const char *pattern) {
    if (pattern[0] != '~') {
        add_wildcards(out, pattern[0] == '\0' ? "*" : pattern, "*", "?");
        return;
    }
    g_string_append_c(out, '/');
    add_regex(out, pattern + 1);
    g_string_append_c(out, '/');
}

char *task_pattern_rule(const char *database, const char *table) {
    GString *rule = g_string_new(NULL);
    add_part(rule, database);
    g_string_append_c(rule, '.');
    add_part(rule, table);
    return g_string_free(rule, false);
}

bool task_pattern_check(const char *pattern, GError **error) {
    g_autofree char *rule = task_pattern_rule(pattern, "");
    g_autoptr(GError) in_other_words = NULL;
    g_autoptr(Matcher) matcher = matcher_new_tables(&rule, 1, true, &in_other_words);
    g_autofree char *quoted = spelling_quote(pattern);
    return (matcher != NULL && pattern[0] != '\0') ||
           fail(error,
                "%s is not a valid pattern\nhint: Write a name, wildcards such as orders_[0-9]*, or ~ and a "
                "regular expression.",
                quoted);
}

static void add_rule(json_t *rules, const char *sign, const char *database, const char *table) {
    g_autofree char *rule = task_pattern_rule(database, table);
    json_array_append_new(rules, json_sprintf("%s%s", sign, rule));
}

static void add_databases(json_t *rules, const char *sign, const Node *patterns) {
    for (guint i = 0; i < task_count(patterns); i++)
        add_rule(rules, sign, task_item(patterns, i)->text, "");
}

static void add_tables(json_t *rules, const char *sign, const Node *tables) {
    for (guint i = 0; i < task_count(tables); i++) {
        const Node *table = task_item(tables, i);
        add_rule(rules, sign, task_text(table, "db-name"), task_text(table, "tbl-name"));
    }
}

/* Rules can only add and take away, so "and in one of these" is "but not in any other". */
static void exclude_other_databases(json_t *rules, const Node *patterns) {
    g_autoptr(GString) rule = g_string_new("!/\\A(?!");
    for (guint i = 0; i < task_count(patterns); i++) {
        const char *pattern = task_item(patterns, i)->text;
        g_string_append(rule, i == 0 ? "" : "|");
        if (pattern[0] == '~') {
            g_string_append(rule, ".*(?:");
            add_regex(rule, pattern + 1);
            g_string_append(rule, ")");
        } else {
            add_wildcards(rule, pattern, ".*", ".");
            g_string_append(rule, "\\z");
        }
    }
    json_array_append_new(rules, json_sprintf("%s)/.*", rule->str));
}

/* A do list makes the ignore list beside it needless: what it does not match is left out anyway. */
json_t *task_list_rules(const Node *list) {
    const Node *databases = task_child(list, "do-dbs");
    const Node *tables = task_child(list, "do-tables");
    json_t *rules = json_array();
    if (task_count(tables) > 0)
        add_tables(rules, "", tables);
    else if (task_count(databases) > 0)
        add_databases(rules, "", databases);
    else
        add_rule(rules, "", "*", "*");
    if (task_count(tables) == 0)
        add_tables(rules, "!", task_child(list, "ignore-tables"));
    if (task_count(databases) == 0)
        add_databases(rules, "!", task_child(list, "ignore-dbs"));
    else if (task_count(tables) > 0)
        exclude_other_databases(rules, databases);
    return rules;
}
