/* A new key is one row here, and one in docs/configuration.md. */
#include "appliance/config/schema.h"

#include "appliance/config/checks.h"
#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/expression.h"
#include "appliance/rules/table_rules.h"

#define MATCHER                                                                                              \
    { "matcher", KEY_TEXTS, "matcher", .is_required = true, .check = check_table_rule }
#define CONDITION(name, field)                                                                               \
    { name, KEY_TEXT, field, .check = expression_check }

#define NO_LOOP_GUARD "nothing keeps a change from going round two changefeeds for ever"

static const char *const atomicities[] = {"none", "table", "global", NULL};
static const char *const performance_modes[] = {"throughput", "low-latency", NULL};
static const char *const protocols[] = {"canal-json", "open-protocol", "default", "avro",
                                        "debezium",   "debezium-avro", "simple",  "csv",
                                        "canal",      "maxwell",       "craft",   NULL};

static const ConfigKey event_filter_keys[] = {
    MATCHER,
    {"ignore-event", KEY_TEXTS, "ignore_event", .check = check_event_name},
    {"ignore-sql", KEY_TEXTS, "ignore_sql", .check = ddl_pattern_check},
    CONDITION("ignore-insert-value-expr", "ignore_insert_value_expr"),
    CONDITION("ignore-update-old-value-expr", "ignore_update_old_value_expr"),
    CONDITION("ignore-update-new-value-expr", "ignore_update_new_value_expr"),
    CONDITION("ignore-delete-value-expr", "ignore_delete_value_expr"),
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
    {"topic", .type = KEY_TEXT},
    {"partition", .type = KEY_TEXT},
    {"dispatcher", .type = KEY_TEXT},
    {"index", .type = KEY_TEXT},
    {"index-name", .type = KEY_TEXT},
    {"columns", .type = KEY_TEXTS},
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

static const ConfigKey csv_keys[] = {
    {"delimiter", .type = KEY_TEXT},
    {"quote", .type = KEY_TEXT},
    {"null", .type = KEY_TEXT},
    {"binary-encoding-method", .type = KEY_TEXT},
    {"include-commit-ts", .type = KEY_BOOL},
    {"output-old-value", .type = KEY_BOOL},
    {"output-field-header", .type = KEY_BOOL},
    {"output-handle-key", .type = KEY_BOOL},
    {0},
};

static const ConfigKey codec_keys[] = {
    {"enable-tidb-extension", KEY_BOOL, .sinks = SINK_STDOUT},
    {"max-batch-size", .type = KEY_NUMBER},
    {"avro-enable-watermark", .type = KEY_BOOL},
    {"output-row-key", .type = KEY_BOOL},
    {"avro-decimal-handling-mode", .type = KEY_TEXT},
    {"avro-bigint-unsigned-handling-mode", .type = KEY_TEXT},
    {"encoding-format", .type = KEY_TEXT},
    {0},
};

static const ConfigKey large_message_keys[] = {
    {"large-message-handle-option", .type = KEY_TEXT},
    {"large-message-handle-compression", .type = KEY_TEXT},
    {"claim-check-storage-uri", .type = KEY_TEXT},
    {"claim-check-raw-value", .type = KEY_BOOL},
    {0},
};

static const ConfigKey glue_keys[] = {
    {"registry-name", .type = KEY_TEXT},     {"region", .type = KEY_TEXT}, {"access-key", .type = KEY_TEXT},
    {"secret-access-key", .type = KEY_TEXT}, {"token", .type = KEY_TEXT},  {0},
};

static const ConfigKey kafka_keys[] = {
    {"codec-config", KEY_SECTION, .keys = codec_keys},
    {"large-message-handle", KEY_SECTION, .keys = large_message_keys},
    {"glue-schema-registry-config", KEY_SECTION, .keys = glue_keys},
    {"partition-num", .type = KEY_NUMBER},
    {"replication-factor", .type = KEY_NUMBER},
    {"required-acks", .type = KEY_FRACTION},
    {"max-message-bytes", .type = KEY_SIZE},
    {"dial-timeout", .type = KEY_DURATION},
    {"read-timeout", .type = KEY_DURATION},
    {"write-timeout", .type = KEY_DURATION},
    {"auto-create-topic", .type = KEY_BOOL},
    {"enable-tls", .type = KEY_BOOL},
    {"insecure-skip-verify", .type = KEY_BOOL},
    {"output-raw-change-event", .type = KEY_BOOL},
    {"sasl-gssapi-disable-pafxfast", .type = KEY_BOOL},
    {"kafka-version", .type = KEY_TEXT},
    {"kafka-client-id", .type = KEY_TEXT},
    {"compression", .type = KEY_TEXT},
    {"ca", .type = KEY_TEXT},
    {"cert", .type = KEY_TEXT},
    {"key", .type = KEY_TEXT},
    {"sasl-mechanism", .type = KEY_TEXT},
    {"sasl-user", .type = KEY_TEXT},
    {"sasl-password", .type = KEY_TEXT},
    {"sasl-gssapi-auth-type", .type = KEY_TEXT},
    {"sasl-gssapi-keytab-path", .type = KEY_TEXT},
    {"sasl-gssapi-kerberos-config-path", .type = KEY_TEXT},
    {"sasl-gssapi-service-name", .type = KEY_TEXT},
    {"sasl-gssapi-user", .type = KEY_TEXT},
    {"sasl-gssapi-password", .type = KEY_TEXT},
    {"sasl-gssapi-realm", .type = KEY_TEXT},
    {"sasl-oauth-client-id", .type = KEY_TEXT},
    {"sasl-oauth-client-secret", .type = KEY_TEXT},
    {"sasl-oauth-token-url", .type = KEY_TEXT},
    {"sasl-oauth-grant-type", .type = KEY_TEXT},
    {"sasl-oauth-audience", .type = KEY_TEXT},
    {"sasl-oauth-scopes", .type = KEY_TEXTS},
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

static const ConfigKey storage_keys[] = {
    {"worker-count", .type = KEY_NUMBER},
    {"flush-concurrency", .type = KEY_NUMBER},
    {"file-expiration-days", .type = KEY_NUMBER},
    {"flush-interval", .type = KEY_DURATION},
    {"file-size", .type = KEY_SIZE},
    {"spool-disk-quota", .type = KEY_SIZE},
    {"spool-base-dir", .type = KEY_TEXT},
    {"file-cleanup-cron-spec", .type = KEY_TEXT},
    {"output-column-id", .type = KEY_BOOL},
    {"output-raw-change-event", .type = KEY_BOOL},
    {"use-table-id-as-path", .type = KEY_BOOL},
    {0},
};

static const ConfigKey old_value_keys[] = {
    {"output-old-value", .type = KEY_BOOL},
    {0},
};

static const ConfigKey debezium_keys[] = {
    {"output-old-value", .type = KEY_BOOL},      {"include-start-ts", .type = KEY_BOOL},
    {"decimal-handling-mode", .type = KEY_TEXT}, {"bigint-unsigned-handling-mode", .type = KEY_TEXT},
    {"binary-handling-mode", .type = KEY_TEXT},  {0},
};

static const ConfigKey simple_keys[] = {
    {"include-start-ts", .type = KEY_BOOL},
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
    {"transaction-atomicity", KEY_TEXT, .sinks = SINK_MYSQL | SINK_STDOUT, .choices = atomicities},
    {"safe-mode", KEY_BOOL, .sinks = SINK_MYSQL},
    {"protocol", KEY_TEXT, .sinks = SINK_STDOUT, .choices = protocols},
    {"only-output-updated-columns", KEY_BOOL, .sinks = SINK_STDOUT},
    {"delete-only-output-handle-key-columns", KEY_BOOL, .sinks = SINK_STDOUT},
    {"content-compatible", KEY_BOOL, .sinks = SINK_STDOUT},
    {"mysql-config", KEY_SECTION, .keys = mysql_keys},
    {"kafka-config", KEY_SECTION, .keys = kafka_keys},
    {"pulsar-config", KEY_SECTION, .keys = pulsar_keys},
    {"cloud-storage-config", KEY_SECTION, .keys = storage_keys},
    {"csv", KEY_SECTION, .keys = csv_keys},
    {"open", KEY_SECTION, .keys = old_value_keys},
    {"debezium", KEY_SECTION, .keys = debezium_keys},
    {"simple", KEY_SECTION, .keys = simple_keys},
    {"integrity", KEY_SECTION, .keys = integrity_keys},
    {"case-sensitive", KEY_BOOL, .why_idle = "only the one at the top counts"},
    {"force-replicate", .type = KEY_BOOL},
    {"file-index-digit", KEY_NUMBER, .json_name = "file_index_width"},
    {"advance-timeout-in-sec", KEY_NUMBER, .json_name = "advance_timeout"},
    {"terminator", .type = KEY_TEXT},
    {"date-separator", .type = KEY_TEXT},
    {"schema-registry", .type = KEY_TEXT},
    {"encoder-concurrency", .type = KEY_NUMBER},
    {"send-bootstrap-interval-in-sec", .type = KEY_FRACTION},
    {"send-bootstrap-in-msg-count", .type = KEY_FRACTION},
    {"send-bootstrap-to-all-partition", .type = KEY_BOOL},
    {"send-all-bootstrap-at-start", .type = KEY_BOOL},
    {"enable-partition-separator", .type = KEY_BOOL},
    {"enable-kafka-sink-v2", .type = KEY_BOOL},
    {"debezium-disable-schema", .type = KEY_BOOL},
    {0},
};

static const ConfigKey memory_usage_keys[] = {
    {"memory-quota-percentage", .type = KEY_NUMBER},
    {0},
};

static const ConfigKey consistent_keys[] = {
    {"level", KEY_TEXT, .why_idle = "ringfeed writes no redo log"},
    {"memory-usage", KEY_SECTION, .keys = memory_usage_keys},
    {"storage", .type = KEY_TEXT},
    {"compression", .type = KEY_TEXT},
    {"max-log-size", .type = KEY_SIZE},
    {"flush-interval", .type = KEY_NUMBER},
    {"meta-flush-interval", .type = KEY_NUMBER},
    {"encoding-worker-num", .type = KEY_NUMBER},
    {"flush-worker-num", .type = KEY_NUMBER},
    {"flush-concurrency", .type = KEY_NUMBER},
    {"use-file-backend", .type = KEY_BOOL},
    {0},
};

static const ConfigKey scheduler_keys[] = {
    {"enable-table-across-nodes", .type = KEY_BOOL},
    {"enable-splittable-check", .type = KEY_BOOL},
    {"force-split", .type = KEY_BOOL},
    {"region-threshold", .type = KEY_NUMBER},
    {"region-count-per-span", .type = KEY_NUMBER},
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
    {"filter", KEY_SECTION, .keys = filter_keys},
    {"sink", KEY_SECTION, .keys = sink_keys},
    {"synced-status", KEY_SECTION, .keys = synced_status_keys},
    {"consistent", KEY_SECTION, .keys = consistent_keys},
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
