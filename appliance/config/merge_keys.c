#include "appliance/config/merge_keys.h"

/* The text is stored as it stands, so its case counts. */
static bool check_exact_choice(const char *text, const char *const *choices, GError **error) {
    return check_choice(text, choices, error) &&
           (g_strv_contains(choices, text) ||
            fail(error, "\"%s\" has capitals\nhint: Write it in lower case.", text));
}

bool check_shard_mode(const char *text, GError **error) {
    static const char *const modes[] = {"pessimistic", "optimistic", NULL};
    return check_exact_choice(text, modes, error);
}

static bool check_origin(const char *text, GError **error) {
    static const char *const origins[] = {"table", "schema", "source", NULL};
    return check_exact_choice(text, origins, error);
}

const ConfigKey extract_column_keys[] = {
    {"from", KEY_TEXT, "from", .check = check_origin},
    {"regexp", KEY_TEXT, "regexp", .check = extraction_pattern_check},
    {"target-column", KEY_TEXT, .field = "target_column"},
    {0},
};
