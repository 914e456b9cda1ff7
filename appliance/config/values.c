#include "appliance/config/values.h"

#include "appliance/cli/options.h"
#include "appliance/config/checks.h"
#include "appliance/rules/spelling.h"
#include "proto/duration.h"

#include <inttypes.h>

bool value_fail_kind(const Node *node, const char *wanted, const char *hint, GError **error) {
    static const char *const kinds[] = {
        [NODE_NULL] = "nothing", [NODE_BOOL] = "true or false",   [NODE_INTEGER] = "a number",
        [NODE_TEXT] = "a text",  [NODE_PLAIN] = "a single value", [NODE_OTHER] = "a fraction or a date",
        [NODE_LIST] = "a list",  [NODE_TABLE] = "a section",
    };
    return fail(error, "expected %s, but found %s\nhint: %s", wanted, kinds[node->kind], hint);
}

static bool fail_value(const Node *node, const char *wanted, const char *hint, GError **error) {
    if (node->kind == NODE_LIST || node->kind == NODE_TABLE || node->kind == NODE_NULL)
        return value_fail_kind(node, wanted, hint, error);
    g_autofree char *quoted = spelling_quote(node->text);
    return fail(error, "expected %s, but found %s\nhint: %s", wanted, quoted, hint);
}

bool value_read_bool(const Node *node, bool *out, GError **error) {
    static const char *const yes[] = {"true", "yes", "on", NULL};
    static const char *const no[] = {"false", "no", "off", NULL};
    g_autofree char *word = g_ascii_strdown(node->text, -1);
    *out = g_strv_contains(yes, word);
    return *out || g_strv_contains(no, word) ||
           fail_value(node, "true or false", "Give one of the two.", error);
}

static bool parse_whole(const char *text, uint64_t *out) {
    /* TOML has taken its own separators out, but YAML leaves them. */
    g_auto(GStrv) groups = g_strsplit(text[0] == '+' ? text + 1 : text, "_", -1);
    g_autofree char *digits = g_strjoinv("", groups);
    return g_ascii_string_to_unsigned(digits, 10, 0, INT64_MAX, out, NULL);
}

/* A bare number is nanoseconds. */
static bool parse_duration_ms(const char *text, uint64_t *out) {
    uint64_t whole_ns = 0;
    g_autofree char *with_unit =
        parse_whole(text, &whole_ns) ? g_strdup_printf("%" PRIu64 "ns", whole_ns) : NULL;
    return duration_parse_ms(with_unit != NULL ? with_unit : text, out);
}

static bool parse_number(const ConfigKey *key, const Node *node, uint64_t *out, GError **error) {
    if (key->type == KEY_DURATION)
        return parse_duration_ms(node->text, out) ||
               fail_value(node, "a time", "Give it with its unit, such as \"30s\" or \"1h30m\".", error);
    if (key->type == KEY_SIZE)
        return parse_whole(node->text, out) || options_size("", node->text, 0, out, NULL) ||
               fail_value(node, "a size", "Give a number of bytes, or a size such as \"256MiB\".", error);
    return parse_whole(node->text, out) ||
           fail_value(node, "a whole number", "Give one from 0 to 9223372036854775807.", error);
}

bool value_read_number(const ConfigKey *key, const Node *node, uint64_t *out, GError **error) {
    if (!parse_number(key, node, out, error))
        return false;
    const char *unit = key->type == KEY_DURATION ? "ms" : key->type == KEY_SIZE ? " bytes" : "";
    if (*out != 0 && *out < key->least)
        return fail(error, "%s is too little\nhint: Give at least %" PRIu64 "%s.%s", node->text, key->least,
                    unit, key->type == KEY_DURATION ? " A number without a unit is nanoseconds." : "");
    if (key->most != 0 && *out > key->most)
        return fail(error, "%s is too much\nhint: Give at most %" PRIu64 "%s.", node->text, key->most, unit);
    return true;
}

bool value_check_fraction(const Node *node, GError **error) {
    char *end = NULL;
    g_ascii_strtod(node->text, &end);
    return (end != node->text && *end == '\0') || fail_value(node, "a number", "Give one in digits.", error);
}

bool value_check_text(const ConfigKey *key, const Node *node, GError **error) {
    if (node->kind != NODE_TEXT && node->kind != NODE_PLAIN)
        return value_fail_kind(node, "a text", "Give one text, in quotes.", error);
    if (key->type == KEY_TEXT && node->text[0] == '\0')
        return true; /* TiCDC writes that for a key that is not set. */
    if (key->choices != NULL)
        return check_choice(node->text, key->choices, error);
    return key->check == NULL || key->check(node->text, error);
}
