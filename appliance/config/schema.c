/* A new key is one row here or in a schema_*.c, and one in docs/configuration.md. */
#include "appliance/config/schema_sections.h"

#include "appliance/config/checks.h"
#include "appliance/config/merge_keys.h"
#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/expression.h"
#include "appliance/rules/table_rules.h"
#include "sinks/kafka/topic_name.h"

#define MATCHER                                                                                              \
    { "matcher", KEY_TEXTS, "matcher", .is_required = true, .check = check_table_rule }
#define CONDITION(name, field)                                                                               \
    { name, KEY_TEXT, field, .check = expression_check }

#define NO_LOOP_GUARD "nothing keeps a change from going round two changefeeds for ever"

static const char *const atomicities[] = {"none", "table", "global", NULL};
static const char *const partition_rules[] = {"default", "table", "index-value", "rowid",
                                              "columns", "ts",    NULL};
static const char *const performance_modes[] = {"throughput", "low-latency", NULL};

static const ConfigKey event_filter_keys[] = {
    MATCHER,
    {"ignore-event", KEY_TEXTS, "ignore_event", .check = check_event_name},
    {"ignore-sql", KEY_TEXTS, "ignore_sql", .check = ddl_pattern_check},
    CONDITION("ignore-insert-value-expr", "ignore_insert_value_expr"),
    CONDITION("ignore-update-old-value-expr", "ignore_update_old_value_expr"),
    CONDITION("ignore-update-new-value-expr", "ignore_update_new_value_expr"),
    CONDITION("ignore-delete-value-expr", "ignore_delete_value_expr"),
    {"", KEY_GROUP, .keys = merge_event_filter_keys},
    {"ignore-update-only-columns", .type = KEY_TEXTS},
    {0},
};

static const ConfigKey filter_keys[] = {
    {"rules", KEY_TEXTS, "rules", .check = check_table_rule},
    {"ignore-txn-start-ts", KEY_NUMBERS, .field = "ignore_txn_start_ts"},
    {"event-filters", KEY_SECTIONS, "event_filters", .keys = event_filter_keys},
    {0},
};

static const ConfigKey dispatcher_keys[] = {
    MATCHER,
    {"target-schema", KEY_TEXT, "target_schema", .json_name = "target-schema", .check = route_pattern_check},
    {"target-table", KEY_TEXT, "target_table", .json_name = "target-table", .check = route_pattern_check},
    {"", KEY_GROUP, .keys = merge_dispatcher_keys},
    {"topic", KEY_TEXT, "topic", .check = topic_expression_check},
    {"partition", KEY_TEXT, "partition", .choices = partition_rules},
    {"dispatcher", KEY_TEXT, "partition", .is_alias = true, .choices = partition_rules},
    {"index", KEY_TEXT, .field = "index"},
    {"index-name", KEY_TEXT, "index", .is_alias = true},
    {"columns", KEY_TEXTS, .field = "columns"},
    {0},
};

static const ConfigKey column_selector_keys[] = {
    MATCHER,
    {"columns", KEY_TEXTS, "columns", .is_required = true, .check = check_column_rule},
    {0},
};

static const ConfigKey mysql_keys[] = {
    {"worker-count", KEY_NUMBER, .sinks = SINK_MYSQL, .least = 1, .most = 1024},
    {"ssl-ca", KEY_TEXT, .sinks = SINK_MYSQL},
    {"ssl-cert", KEY_TEXT, .sinks = SINK_MYSQL},
    {"ssl-key", KEY_TEXT, .sinks = SINK_MYSQL},
    {"max-multi-update-row", KEY_NUMBER, .json_name = "max_multi_update_row_count"},
    {"max-txn-row", .type = KEY_NUMBER},
    {"max-multi-update-row-size", .type = KEY_SIZE},
    {"tidb-txn-mode", .type = KEY_TEXT},
    {"time-zone", .type = KEY_TEXT},
    {"timeout", .type = KEY_DURATION},
    {"read-timeout", .type = KEY_DURATION},
    {"write-timeout", .type = KEY_DURATION},
    {"async-ddl-timeout", .type = KEY_DURATION},
    {"enable-batch-dml", .type = KEY_BOOL},
    {"enable-multi-statement", .type = KEY_BOOL},
    {"enable-cache-prepared-statement", .type = KEY_BOOL},
    {0},
};

static const ConfigKey oauth2_keys[] = {
    {"oauth2-issuer-url", .type = KEY_TEXT},  {"oauth2-audience", .type = KEY_TEXT},
    {"oauth2-private-key", .type = KEY_TEXT}, {"oauth2-client-id", .type = KEY_TEXT},
    {"oauth2-scope", .type = KEY_TEXT},       {0},
};

static const ConfigKey pulsar_keys[] = {
    {"oauth2", KEY_SECTION, .keys = oauth2_keys},
    {"pulsar-version", .type = KEY_TEXT},
    {"compression-type", .type = KEY_TEXT},
    {"tls-key-file-path", .type = KEY_TEXT},
    {"tls-certificate-file", .type = KEY_TEXT},
    {"tls-trust-certs-file-path", .type = KEY_TEXT},
    {"authentication-token", .type = KEY_TEXT},
    {"token-from-file", .type = KEY_TEXT},
    {"basic-user-name", .type = KEY_TEXT},
    {"basic-password", .type = KEY_TEXT},
    {"auth-tls-certificate-path", .type = KEY_TEXT},
    {"auth-tls-private-key-path", .type = KEY_TEXT},
    {"pulsar-producer-cache-size", .type = KEY_NUMBER},
    {"connection-timeout", .type = KEY_NUMBER},
    {"operation-timeout", .type = KEY_NUMBER},
    {"send-timeout", .type = KEY_NUMBER},
    {"batching-max-messages", .type = KEY_NUMBER},
    {"batching-max-publish-delay", .type = KEY_NUMBER},
    {"output-raw-change-event", .type = KEY_BOOL},
    {0},
};

static const ConfigKey integrity_keys[] = {
    {"integrity-check-level", .type = KEY_TEXT},
    {"corruption-handle-level", .type = KEY_TEXT},
    {0},
};

static const ConfigKey sink_keys[] = {
    {"dispatchers", KEY_SECTIONS, "routes", .keys = dispatcher_keys},
    {"column-selectors", KEY_SECTIONS, "column_selectors", .keys = column_selector_keys},
    {"transaction-atomicity", KEY_TEXT, .sinks = SINK_MYSQL | SINK_STDOUT | SINK_KAFKA,
     .choices = atomicities},
    {"safe-mode", KEY_BOOL, .sinks = SINK_MYSQL},
    {"", KEY_GROUP, .keys = sink_codec_keys},
    {"", KEY_GROUP, .keys = sink_storage_keys},
    {"mysql-config", KEY_SECTION, .keys = mysql_keys},
    {"kafka-config", KEY_SECTION, .keys = kafka_keys},
    {"pulsar-config", KEY_SECTION, .keys = pulsar_keys},
    {"integrity", KEY_SECTION, .keys = integrity_keys},
    {"case-sensitive", KEY_BOOL, .why_idle = "only the one at the top counts"},
    {"force-replicate", .type = KEY_BOOL},
    {"advance-timeout-in-sec", KEY_NUMBER, .json_name = "advance_timeout"},
    {"encoder-concurrency", .type = KEY_NUMBER},
    {"send-bootstrap-interval-in-sec", .type = KEY_FRACTION},
    {"send-bootstrap-in-msg-count", .type = KEY_FRACTION},
    {"send-bootstrap-to-all-partition", .type = KEY_BOOL},
    {"send-all-bootstrap-at-start", .type = KEY_BOOL},
    {"enable-kafka-sink-v2", .type = KEY_BOOL},
    {0},
};

static const ConfigKey scheduler_keys[] = {
    {"enable-table-across-nodes", KEY_BOOL, .field = "splits_tables"},
    {"only-reuse", KEY_BOOL, .field = "only_reuse"},
    {"enable-splittable-check", .type = KEY_BOOL},
    {"force-split", .type = KEY_BOOL},
    {"region-threshold", KEY_NUMBER, "region_threshold", .most = UINT32_MAX},
    {"region-count-per-span", KEY_NUMBER, "regions_per_span", .most = UINT32_MAX},
    {"region-per-span", .type = KEY_NUMBER},
    {"write-key-threshold", .type = KEY_NUMBER},
    {"scheduling-task-count-per-node", .type = KEY_NUMBER},
    {"balance-score-threshold", .type = KEY_NUMBER},
    {"region-count-refresh-interval", .type = KEY_DURATION},
    {"min-traffic-percentage", .type = KEY_FRACTION},
    {"max-traffic-percentage", .type = KEY_FRACTION},
    {"type", .type = KEY_TEXT},
    {"polling-time", .type = KEY_FRACTION},
    {0},
};

static const ConfigKey cyclic_keys[] = {
    {"enable", KEY_BOOL, .why_idle = NO_LOOP_GUARD},
    {"replica-id", .type = KEY_NUMBER},
    {"filter-replica-ids", .type = KEY_NUMBERS},
    {"id-buckets", .type = KEY_NUMBER},
    {"sync-ddl", .type = KEY_BOOL},
    {0},
};

static const ConfigKey mounter_keys[] = {
    {"worker-num", .type = KEY_NUMBER},
    {0},
};

static const ConfigKey synced_status_keys[] = {
    {"synced-check-interval", KEY_NUMBER, "synced_check_interval_s", .most = UINT32_MAX},
    {"checkpoint-interval", KEY_NUMBER, "checkpoint_interval_s", .most = UINT32_MAX},
    {0},
};

const ConfigKey config_schema[] = {
    {"memory-quota", KEY_SIZE, "memory_quota", .least = 65536, .most = UINT64_C(1) << 48},
    {"case-sensitive", KEY_BOOL, .field = "case_sensitive"},
    {"enable-sync-point", KEY_BOOL, .field = "enable_sync_point"},
    {"sync-point-interval", KEY_DURATION, "sync_point_interval_ms", .least = 1000, .most = UINT32_MAX},
    {"changefeed-error-stuck-duration", KEY_DURATION, "error_stuck_ms", .least = 1000},
    {"", KEY_GROUP, .keys = merge_top_keys},
    {"filter", KEY_SECTION, .keys = filter_keys},
    {"sink", KEY_SECTION, .keys = sink_keys},
    {"synced-status", KEY_SECTION, .keys = synced_status_keys},
    {"consistent", KEY_SECTION, "consistent", .keys = consistent_keys},
    {"scheduler", KEY_SECTION, .keys = scheduler_keys},
    {"integrity", KEY_SECTION, .keys = integrity_keys},
    {"cyclic-replication", KEY_SECTION, .keys = cyclic_keys},
    {"mounter", KEY_SECTION, .keys = mounter_keys},
    {"force-replicate", KEY_BOOL, .why_idle = "tables without a key are always replicated"},
    {"ignore-ineligible-table", KEY_BOOL, .why_idle = "tables without a key are always replicated"},
    {"sync-point-retention", KEY_DURATION, .why_idle = "sync points are kept for a day"},
    {"bdr-mode", KEY_BOOL, .why_idle = NO_LOOP_GUARD},
    {"performance-mode", KEY_TEXT, .choices = performance_modes, .why_idle = "batches grow with the load"},
    {"check-gc-safe-point", .type = KEY_BOOL},
    {"enable-old-value", .type = KEY_BOOL},
    {"enable-table-monitor", .type = KEY_BOOL},
    {"enable-active-active", .type = KEY_BOOL},
    {"active-active-progress-interval", .type = KEY_DURATION},
    {"active-active-sync-stats-interval", .type = KEY_DURATION},
    {"event-collector-batch-count", .type = KEY_NUMBER},
    {"event-collector-batch-bytes", .type = KEY_SIZE},
    {"sql-mode", .type = KEY_TEXT},
    {0},
};
