#include "appliance/rules/helper_names.h"

#include "appliance/rules/spelling.h"

struct HelperNames {
    GPtrArray *shadows;
    GPtrArray *trash;
};

static GRegex *compile(const char *pattern, GError **error) {
    g_autofree char *valid = g_utf8_make_valid(pattern, -1);
    g_autofree char *quoted = spelling_quote(pattern);
    g_autoptr(GRegex) regex = g_regex_new(valid, 0, 0, NULL);
    if (regex != NULL && g_regex_get_capture_count(regex) == 1)
        return g_steal_pointer(&regex);
    fail(error, "%s %s\nhint: Put only the real table's name in parentheses, as in ^_(.+)_(?:new|gho)$.",
         quoted, regex == NULL ? "is not a valid regular expression" : "does not have exactly one group");
    return NULL;
}

bool helper_pattern_check(const char *pattern, GError **error) {
    g_autoptr(GRegex) regex = compile(pattern, error);
    return regex != NULL;
}

static bool compile_all(char *const *patterns, size_t count, const char *usual, GPtrArray *out,
                        GError **error) {
    for (size_t i = 0; i < MAX(count, 1); i++) {
        GRegex *regex = compile(count == 0 ? usual : patterns[i], error);
        if (regex == NULL)
            return false;
        g_ptr_array_add(out, regex);
    }
    return true;
}

HelperNames *helper_names_new(const Pb__Config *config, GError **error) {
    g_autoptr(HelperNames) names = g_new(HelperNames, 1);
    names->shadows = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    names->trash = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    bool are_valid = compile_all(config->shadow_table_rules, config->n_shadow_table_rules,
                                 "^_(.+)_(?:new|gho)$", names->shadows, error) &&
                     compile_all(config->trash_table_rules, config->n_trash_table_rules,
                                 "^_(.+)_(?:ghc|del|old)$", names->trash, error);
    return are_valid ? g_steal_pointer(&names) : NULL;
}

void helper_names_free(HelperNames *names) {
    if (names == NULL)
        return;
    g_ptr_array_unref(names->shadows);
    g_ptr_array_unref(names->trash);
    g_free(names);
}

static char *find_real_name(const GPtrArray *patterns, const char *table) {
    g_autofree char *valid = g_utf8_make_valid(table, -1);
    for (guint i = 0; i < patterns->len; i++) {
        g_autoptr(GMatchInfo) match = NULL;
        if (g_regex_match(patterns->pdata[i], valid, 0, &match))
            return g_match_info_fetch(match, 1);
    }
    return NULL;
}

HelperKind helper_names_classify(const HelperNames *names, const char *table, char **real) {
    *real = find_real_name(names->shadows, table);
    if (*real != NULL)
        return HELPER_SHADOW;
    *real = find_real_name(names->trash, table);
    return *real != NULL ? HELPER_TRASH : HELPER_NONE;
}
