#include "proto/matcher.h"

#include <string.h>

typedef struct {
    GRegex *regex; /* NULL matches every name. */
    char *name;    /* NULL unless it is spelled out in full. */
} Part;

typedef struct {
    bool excludes;
    Part first; /* The database, or the column. */
    Part table;
} Rule;

struct Matcher {
    GArray *rules;
};

typedef struct {
    const char *next;
    bool case_sensitive;
    GError **error;
    GString *literals; /* The characters of this part that stand for themselves. */
    bool has_wildcard;
} Parser;

static bool is_bare(char letter) {
    return g_ascii_isalnum(letter) || letter == '_' || letter == '$' || (guchar)letter >= 0x80;
}

/* Moves one character from the rule to the pattern, where it stands for itself. */
static void take_literal(Parser *parser, GString *pattern) {
    g_string_append_printf(pattern, "\\x{%x}", g_utf8_get_char(parser->next));
    g_string_append_unichar(parser->literals, g_utf8_get_char(parser->next));
    parser->next = g_utf8_next_char(parser->next);
}

static bool take_escape(Parser *parser, GString *pattern) {
    parser->next++;
    if (*parser->next == '\0')
        return fail(parser->error, "it ends with a backslash");
    if (g_ascii_isalnum(*parser->next))
        return fail(parser->error, "a backslash cannot escape \"%c\"", *parser->next);
    take_literal(parser, pattern);
    return true;
}

static bool take_class(Parser *parser, GString *pattern) {
    parser->next++;
    g_string_append_c(pattern, '[');
    if (*parser->next == '!' || *parser->next == '^') {
        parser->next++;
        g_string_append_c(pattern, '^');
    }
    if (*parser->next == ']')
        return fail(parser->error, "its brackets are empty");
    while (*parser->next != ']') {
        if (*parser->next == '\0')
            return fail(parser->error, "a \"[\" is not closed");
        if (*parser->next == '-')
            g_string_append_c(pattern, *parser->next++);
        else if (*parser->next != '\\')
            take_literal(parser, pattern);
        else if (!take_escape(parser, pattern))
            return false;
    }
    g_string_append_c(pattern, *parser->next++);
    return true;
}

static bool take_wildcard(Parser *parser, GString *pattern) {
    char letter = *parser->next;
    parser->has_wildcard |= letter == '[' || letter == '*' || letter == '?';
    if (letter == '\\')
        return take_escape(parser, pattern);
    if (letter == '[')
        return take_class(parser, pattern);
    if (letter == '*' || letter == '?') {
        g_string_append(pattern, letter == '*' ? ".*" : ".");
        parser->next += letter == '*' ? strspn(parser->next, "*") : 1;
        return true;
    }
    if (!is_bare(letter))
        return fail(parser->error, "\"%c\" needs a backslash before it, or the name needs quotes", letter);
    take_literal(parser, pattern);
    return true;
}

static bool take_wildcards(Parser *parser, GString *pattern) {
    while (*parser->next != '\0' && *parser->next != '.') {
        if (!take_wildcard(parser, pattern))
            return false;
    }
    return true;
}

static bool take_quoted(Parser *parser, GString *pattern) {
    char quote = *parser->next++;
    while (*parser->next != quote || *++parser->next == quote) {
        if (*parser->next == '\0')
            return fail(parser->error, "a quote is not closed");
        take_literal(parser, pattern);
    }
    return true;
}

static bool take_regex(Parser *parser, GString *pattern) {
    for (parser->next++; *parser->next != '/'; parser->next++) {
        if (*parser->next == '\\' && parser->next[1] != '\0')
            g_string_append_c(pattern, *parser->next++);
        if (*parser->next == '\0')
            return fail(parser->error, "a \"/\" is not closed");
        g_string_append_c(pattern, *parser->next);
    }
    parser->next++;
    return true;
}

static bool parse_part(Parser *parser, Part *part) {
    g_autoptr(GString) pattern = g_string_new(NULL);
    char opening = *parser->next;
    bool is_regex = opening == '/';
    g_string_truncate(parser->literals, 0);
    parser->has_wildcard = is_regex;
    bool taken = is_regex                           ? take_regex(parser, pattern)
                 : opening == '"' || opening == '`' ? take_quoted(parser, pattern)
                                                    : take_wildcards(parser, pattern);
    if (!taken)
        return false;
    if (pattern->len == 0)
        return fail(parser->error, "a name is missing");
    if (strcmp(pattern->str, ".*") == 0)
        return true;
    if (!parser->has_wildcard)
        part->name = g_strdup(parser->literals->str);
    if (!is_regex)
        g_string_append(g_string_prepend(pattern, "\\A"), "\\z");
    GRegexCompileFlags flags = G_REGEX_DOTALL | (parser->case_sensitive ? 0 : G_REGEX_CASELESS);
    g_autoptr(GError) problem = NULL;
    part->regex = g_regex_new(pattern->str, flags, 0, &problem);
    if (part->regex == NULL)
        return fail(parser->error, "%s", is_regex ? problem->message : "a range in brackets runs backwards");
    return true;
}

static bool parse_rule(Parser *parser, bool has_table, Rule *rule) {
    if (*parser->next == '@')
        return fail(parser->error, "a file of rules can be named only in a configuration file");
    rule->excludes = *parser->next == '!';
    parser->next += rule->excludes;
    if (!parse_part(parser, &rule->first))
        return false;
    if (has_table && *parser->next++ != '.')
        return fail(parser->error, "it needs a database and a table, with a dot between them");
    if (has_table && !parse_part(parser, &rule->table))
        return false;
    return *parser->next == '\0' || fail(parser->error, "\"%s\" is left over", parser->next);
}

static void clear_rule(void *element) {
    Rule *rule = element;
    g_clear_pointer(&rule->first.regex, g_regex_unref);
    g_clear_pointer(&rule->table.regex, g_regex_unref);
    g_free(rule->first.name);
    g_free(rule->table.name);
}

static bool add_rule(Matcher *matcher, const char *text, bool has_table, bool case_sensitive,
                     GError **error) {
    if (!g_utf8_validate(text, -1, NULL))
        return fail(error, "a rule is not valid UTF-8\nhint: Write the rules in UTF-8.");
    g_autofree char *line = g_strstrip(g_strdup(text));
    if (*line == '\0' || *line == '#')
        return true;
    g_array_set_size(matcher->rules, matcher->rules->len + 1);
    g_autoptr(GString) literals = g_string_new(NULL);
    Parser parser = {.next = line, .literals = literals, .case_sensitive = case_sensitive, .error = error};
    if (parse_rule(&parser, has_table, &g_array_index(matcher->rules, Rule, matcher->rules->len - 1)))
        return true;
    g_prefix_error(error, "the rule \"%s\" is not valid: ", line);
    error_add_hint(error, has_table ? "Write rules like shop.*, !shop.tmp_* or `my-shop`.orders."
                                    : "Write rules like *, !secret or price_*.");
    return false;
}

static Matcher *matcher_new(char *const *rules, size_t count, bool has_table, bool case_sensitive,
                            GError **error) {
    g_autoptr(Matcher) matcher = g_new0(Matcher, 1);
    matcher->rules = g_array_new(false, true, sizeof(Rule));
    g_array_set_clear_func(matcher->rules, clear_rule);
    for (size_t i = 0; i < count; i++) {
        if (!add_rule(matcher, rules[i], has_table, case_sensitive, error))
            return NULL;
    }
    return g_steal_pointer(&matcher);
}

Matcher *matcher_new_tables(char *const *rules, size_t count, bool case_sensitive, GError **error) {
    return matcher_new(rules, count, true, case_sensitive, error);
}

Matcher *matcher_new_columns(char *const *rules, size_t count, GError **error) {
    return matcher_new(rules, count, false, false, error);
}

void matcher_free(Matcher *matcher) {
    if (matcher == NULL)
        return;
    g_array_unref(matcher->rules);
    g_free(matcher);
}

static bool part_matches(const Part *part, const char *name) {
    if (part->regex == NULL)
        return true;
    g_autofree char *valid = g_utf8_make_valid(name, -1);
    return g_regex_match(part->regex, valid, 0, NULL);
}

static const Rule *rule_from_end(const Matcher *matcher, guint index) {
    return &g_array_index(matcher->rules, Rule, matcher->rules->len - 1 - index);
}

bool matcher_has_table(const Matcher *matcher, const char *database, const char *table) {
    for (guint i = 0; i < matcher->rules->len; i++) {
        const Rule *rule = rule_from_end(matcher, i);
        if (part_matches(&rule->first, database) && part_matches(&rule->table, table))
            return !rule->excludes;
    }
    return false;
}

bool matcher_may_have(const Matcher *matcher, const char *database, const char *table) {
    for (guint i = 0; i < matcher->rules->len; i++) {
        const Rule *rule = rule_from_end(matcher, i);
        bool may_match = (database == NULL || part_matches(&rule->first, database)) &&
                         (table == NULL || part_matches(&rule->table, table));
        bool must_match =
            (database != NULL || rule->first.regex == NULL) && (table != NULL || rule->table.regex == NULL);
        if (may_match && (!rule->excludes || must_match))
            return !rule->excludes;
    }
    return false;
}

bool matcher_has_database(const Matcher *matcher, const char *database) {
    for (guint i = 0; i < matcher->rules->len; i++) {
        const Rule *rule = rule_from_end(matcher, i);
        if (part_matches(&rule->first, database) && (!rule->excludes || rule->table.regex == NULL))
            return !rule->excludes;
    }
    return false;
}

bool matcher_has_whole_database(const Matcher *matcher, const char *database) {
    for (guint i = 0; i < matcher->rules->len; i++) {
        const Rule *rule = rule_from_end(matcher, i);
        if (rule->table.regex == NULL && part_matches(&rule->first, database))
            return !rule->excludes;
    }
    return false;
}

bool matcher_has_every_table(const Matcher *matcher, const char *database) {
    for (guint i = 0; i < matcher->rules->len; i++) {
        const Rule *rule = rule_from_end(matcher, i);
        if ((rule->excludes || rule->table.regex == NULL) && part_matches(&rule->first, database))
            return !rule->excludes;
    }
    return false;
}

static bool spells_one_name(const Matcher *matcher, bool of_table) {
    const char *only = NULL;
    for (guint i = 0; i < matcher->rules->len; i++) {
        const Rule *rule = rule_from_end(matcher, i);
        const char *name = of_table ? rule->table.name : rule->first.name;
        if (rule->excludes)
            continue;
        if (name == NULL || (only != NULL && !g_str_equal(name, only)))
            return false;
        only = name;
    }
    return true;
}

bool matcher_names_one_database(const Matcher *matcher) {
    return spells_one_name(matcher, false);
}

bool matcher_names_one_table(const Matcher *matcher) {
    return spells_one_name(matcher, true);
}

void matcher_list_names(const Matcher *matcher, GPtrArray *databases, GPtrArray *tables) {
    for (guint i = 0; i < matcher->rules->len; i++) {
        const Rule *rule = rule_from_end(matcher, i);
        if (rule->first.name != NULL)
            g_ptr_array_add(databases, rule->first.name);
        if (rule->table.name != NULL)
            g_ptr_array_add(tables, rule->table.name);
    }
}

bool matcher_has_column(const Matcher *matcher, const char *column) {
    return matcher_has_table(matcher, column, "");
}
