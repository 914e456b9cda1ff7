#include "appliance/config/merge_keys.h"

#include "appliance/config/checks.h"
#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/extraction.h"
#include "appliance/rules/helper_names.h"

/* The text is stored as it stands, so its case counts. */
static bool check_exact_choice(const char *text, const char *const *choices, GError **error) {
    return check_choice(text, choices, error) &&
           (g_strv_contains(choices, text) ||
            fail(error, "\"%s\" has capitals\nhint: Write it in lower case.", text));
}

static bool check_shard_mode(const char *text, GError **error) {
    static const char *const modes[] = {"pessimistic", "optimistic", NULL};
    return check_exact_choice(text, modes, error);
}

static bool check_origin(const char *text, GError **error) {
    static const char *const origins[] = {"table", "schema", "source", NULL};
    return check_exact_choice(text, origins, error);
}

static const ConfigKey extract_column_keys[] = {
    {"from", KEY_TEXT, "from", .check = check_origin},
    {"regexp", KEY_TEXT, "regexp", .check = extraction_pattern_check},
    {"target-column", KEY_TEXT, .field = "target_column"},
    {0},
};

const ConfigKey merge_dispatcher_keys[] = {
    {"extract-columns", KEY_SECTIONS, "extract_columns", .keys = extract_column_keys},
    {0},
};

const ConfigKey merge_event_filter_keys[] = {
    {"keep-event", KEY_TEXTS, "keep_event", .check = check_event_name},
    {"keep-sql", KEY_TEXTS, "keep_sql", .check = ddl_pattern_check},
    {"stop-event", KEY_TEXTS, "stop_event", .check = check_event_name},
    {"stop-sql", KEY_TEXTS, "stop_sql", .check = ddl_pattern_check},
    {"binlog-only", KEY_BOOL, .field = "binlog_only"},
    {"tables-only", KEY_BOOL, .field = "tables_only"},
    {"match-both-values", KEY_BOOL, .field = "match_both_values"},
    {"allow-missing-columns", KEY_BOOL, .field = "allow_missing_columns"},
    {0},
};

const ConfigKey merge_top_keys[] = {
    {"shard-mode", KEY_TEXT, "shard_mode", .check = check_shard_mode},
    {"strict-optimistic-shard-mode", KEY_BOOL, .field = "strict_optimistic_shard_mode"},
    {"online-ddl", KEY_BOOL, .field = "online_ddl"},
    {"shadow-table-rules", KEY_TEXTS, "shadow_table_rules", .check = helper_pattern_check},
    {"trash-table-rules", KEY_TEXTS, "trash_table_rules", .check = helper_pattern_check},
    {0},
};
