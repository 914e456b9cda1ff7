/* The keys for shards, online schema changes and DM's kinds of filter, as rows for the tables of schema.c. */
#pragma once

#include "appliance/config/checks.h"
#include "appliance/config/schema.h"
#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/extraction.h"
#include "appliance/rules/helper_names.h"

extern const ConfigKey extract_column_keys[];

// clang-format off
#define MERGE_TOP_KEYS \
    {"shard-mode", KEY_TEXT, "shard_mode", .check = check_shard_mode}, \
    {"strict-optimistic-shard-mode", KEY_BOOL, .field = "strict_optimistic_shard_mode"}, \
    {"online-ddl", KEY_BOOL, .field = "online_ddl"}, \
    {"shadow-table-rules", KEY_TEXTS, "shadow_table_rules", .check = helper_pattern_check}, \
    {"trash-table-rules", KEY_TEXTS, "trash_table_rules", .check = helper_pattern_check}

#define MERGE_EVENT_FILTER_KEYS \
    {"keep-event", KEY_TEXTS, "keep_event", .check = check_event_name}, \
    {"keep-sql", KEY_TEXTS, "keep_sql", .check = ddl_pattern_check}, \
    {"stop-event", KEY_TEXTS, "stop_event", .check = check_event_name}, \
    {"stop-sql", KEY_TEXTS, "stop_sql", .check = ddl_pattern_check}, \
    {"binlog-only", KEY_BOOL, .field = "binlog_only"}, \
    {"match-both-values", KEY_BOOL, .field = "match_both_values"}, \
    {"allow-missing-columns", KEY_BOOL, .field = "allow_missing_columns"}

#define MERGE_DISPATCHER_KEYS \
    {"extract-columns", KEY_SECTIONS, "extract_columns", .keys = extract_column_keys}
// clang-format on

bool check_shard_mode(const char *text, GError **error);
