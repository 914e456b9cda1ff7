#include "proto/scope.h"

#include "proto/matcher.h"

static bool have_same_rules(const Pb__Scope *one, const Pb__Scope *other) {
    bool are_same = one->n_rules == other->n_rules;
    for (size_t i = 0; are_same && i < one->n_rules; i++)
        are_same = g_str_equal(one->rules[i], other->rules[i]);
    return are_same;
}

/* Whether it has this very rule, and no later one that excludes. */
static bool keeps_rule(const Pb__Scope *scope, const char *rule) {
    for (size_t i = scope->n_rules; i > 0; i--) {
        const char *own = scope->rules[i - 1];
        if (own[strspn(own, " \t")] == '!')
            return false;
        if (g_str_equal(own, rule))
            return true;
    }
    return false;
}

static bool covers_rule(const Pb__Scope *outer, const Matcher *matcher, const char *rule) {
    if (rule[0] == '!' || rule[0] == '#' || keeps_rule(outer, rule))
        return true;
    if (!g_regex_match_simple("^[A-Za-z0-9_$]+\\.([A-Za-z0-9_$]+|\\*)\\z", rule, G_REGEX_RAW, 0))
        return false;
    g_auto(GStrv) names = g_strsplit(rule, ".", 2);
    if (!g_str_equal(names[1], "*"))
        return matcher_has_table(matcher, names[0], names[1]);
    return matcher_has_whole_database(matcher, names[0]) && matcher_has_every_table(matcher, names[0]);
}

bool scope_contains(const Pb__Scope *outer, const Pb__Scope *inner) {
    if (outer == NULL || inner == NULL || outer->case_sensitive != inner->case_sensitive)
        return outer == NULL;
    if (have_same_rules(outer, inner))
        return true;
    g_autoptr(Matcher) matcher =
        matcher_new_tables(outer->rules, outer->n_rules, outer->case_sensitive, NULL);
    bool contains = matcher != NULL;
    for (size_t i = 0; contains && i < inner->n_rules; i++)
        contains = covers_rule(outer, matcher, inner->rules[i]);
    return contains;
}

bool scope_equal(const Pb__Scope *one, const Pb__Scope *other) {
    return scope_contains(one, other) && scope_contains(other, one);
}
