/* Every key of DM's task and source files. */
#include "appliance/config/task_file.h"
#include "appliance/config/task_patterns.h"
#include "appliance/config/task_rules.h"
#include "appliance/rules/ddl_rules.h"
#include "appliance/rules/expression.h"
#include "appliance/rules/extraction.h"
#include "appliance/rules/helper_names.h"
#include "appliance/rules/table_rules.h"

#define IDLE(key)                                                                                            \
    { .name = (key) }
#define COPIES_ITSELF "tables are copied straight into the target"
#define HAS_STORE "the binlog is kept in the data folder, up to --disk-cap"
#define USE_VERIFY "`ringfeed verify` compares the two sides"
#define RETRIES_ITSELF "passing faults are always retried"
#define FINDS_GTIDS "GTIDs are used wherever the source has them"
#define USE_PEM_FILES                                                                                        \
    "cannot be used\nhint: Save it as a PEM file, and name that in ssl-ca, ssl-cert or ssl-key."
#define NO_MAPPINGS                                                                                          \
    "cannot be used, nor by DM any more\nhint: Tell shards apart with a route's extract-table."

static const char *const task_modes[] = {"all", "full", "incremental", "dump", "load", "load&sync", NULL};
static const char *const shard_modes[] = {"pessimistic", "optimistic", NULL};
static const char *const schemes[] = {"gh-ost", "pt", NULL};
static const char *const actions[] = {"Ignore", "Do", "Error", NULL};

static const TaskKey security_keys[] = {
    {"ssl-ca", .type = TASK_TEXT},
    {"ssl-cert", .type = TASK_TEXT},
    {"ssl-key", .type = TASK_TEXT},
    {"cert-allowed-cn", .why_idle = "the server's certificate must name its host"},
    {"ssl-ca-bytes", .refusal = USE_PEM_FILES},
    {"ssl-cert-bytes", .refusal = USE_PEM_FILES},
    {"ssl-key-bytes", .refusal = USE_PEM_FILES},
    {"ssl-ca-base64", .refusal = USE_PEM_FILES},
    {"ssl-cert-base64", .refusal = USE_PEM_FILES},
    {"ssl-key-base64", .refusal = USE_PEM_FILES},
    {0},
};

static const TaskKey server_keys[] = {
    {"host", TASK_TEXT, .is_required = true},
    {"port", TASK_NUMBER, .most = UINT16_MAX},
    {"user", TASK_TEXT, .is_required = true},
    {"password", .type = TASK_TEXT},
    {"password-file", .type = TASK_TEXT},
    {"password-env", .type = TASK_TEXT},
    {"security", TASK_SECTION, .keys = security_keys},
    {"session", .why_idle = "each change is applied as the source's session made it"},
    IDLE("max-allowed-packet"),
    {0},
};

static const TaskKey extract_table_keys[] = {
    {"table-regexp", TASK_TEXT, .is_required = true, .check = extraction_pattern_check},
    {"target-column", TASK_TEXT, .is_required = true},
    {0},
};

static const TaskKey extract_schema_keys[] = {
    {"schema-regexp", TASK_TEXT, .is_required = true, .check = extraction_pattern_check},
    {"target-column", TASK_TEXT, .is_required = true},
    {0},
};

static const TaskKey extract_source_keys[] = {
    {"source-regexp", TASK_TEXT, .is_required = true, .check = extraction_pattern_check},
    {"target-column", TASK_TEXT, .is_required = true},
    {0},
};

static const TaskKey route_keys[] = {
    {"schema-pattern", TASK_TEXT, .is_required = true, .check = task_pattern_check},
    {"table-pattern", TASK_TEXT, .check = task_pattern_check},
    {"target-schema", TASK_TEXT, .is_required = true, .check = route_pattern_check},
    {"target-table", TASK_TEXT, .check = route_pattern_check},
    {"extract-table", TASK_SECTION, .keys = extract_table_keys},
    {"extract-schema", TASK_SECTION, .keys = extract_schema_keys},
    {"extract-source", TASK_SECTION, .keys = extract_source_keys},
    {0},
};

static const TaskKey filter_keys[] = {
    {"schema-pattern", TASK_TEXT, .is_required = true, .check = task_pattern_check},
    {"table-pattern", TASK_TEXT, .check = task_pattern_check},
    {"events", TASK_TEXTS, .check = task_event_check},
    {"sql-pattern", TASK_TEXTS, .check = ddl_pattern_check},
    {"action", TASK_TEXT, .is_required = true, .choices = actions},
    {0},
};

static const TaskKey expression_keys[] = {
    {"schema", TASK_TEXT, .is_required = true},
    {"table", TASK_TEXT, .is_required = true},
    {"insert-value-expr", TASK_TEXT, .check = expression_check},
    {"update-old-value-expr", TASK_TEXT, .check = expression_check},
    {"update-new-value-expr", TASK_TEXT, .check = expression_check},
    {"delete-value-expr", TASK_TEXT, .check = expression_check},
    {0},
};

static const TaskKey listed_table_keys[] = {
    {"db-name", TASK_TEXT, .is_required = true, .check = task_pattern_check},
    {"tbl-name", TASK_TEXT, .is_required = true, .check = task_pattern_check},
    {0},
};

static const TaskKey list_keys[] = {
    {"do-dbs", TASK_TEXTS, .check = task_pattern_check},
    {"ignore-dbs", TASK_TEXTS, .check = task_pattern_check},
    {"do-tables", TASK_SECTIONS, .keys = listed_table_keys},
    {"ignore-tables", TASK_SECTIONS, .keys = listed_table_keys},
    {0},
};

static const TaskKey mydumper_keys[] = {
    {"where", .type = TASK_TEXT},
    {"extra-args", .type = TASK_TEXT},
    {"threads", .why_idle = COPIES_ITSELF},
    {"chunk-filesize", .why_idle = COPIES_ITSELF},
    IDLE("mydumper-path"),
    IDLE("statement-size"),
    IDLE("rows"),
    IDLE("skip-tz-utc"),
    {0},
};

static const TaskKey loader_keys[] = {
    {"pool-size", .why_idle = COPIES_ITSELF},
    {"dir", .why_idle = COPIES_ITSELF},
    {"import-mode", .why_idle = COPIES_ITSELF},
    IDLE("sorting-dir-physical"),
    IDLE("on-duplicate"),
    IDLE("on-duplicate-logical"),
    IDLE("on-duplicate-physical"),
    IDLE("disk-quota-physical"),
    IDLE("checksum-physical"),
    IDLE("analyze"),
    IDLE("range-concurrency"),
    IDLE("compress-kv-pairs"),
    IDLE("pd-addr"),
    {0},
};

static const TaskKey syncer_keys[] = {
    {"worker-count", TASK_NUMBER, .most = 1024},
    {"safe-mode", .type = TASK_BOOL},
    {"batch", .why_idle = "batches grow with the load"},
    {"compact", .why_idle = "changes are compacted wherever that is safe"},
    {"multiple-rows", .why_idle = "rows share statements wherever that is safe"},
    {"safe-mode-duration", .why_idle = "no change is applied twice"},
    {"checkpoint-flush-interval", .why_idle = "progress is saved with each commit"},
    {"enable-gtid", .why_idle = FINDS_GTIDS},
    IDLE("queue-size"),
    IDLE("meta-file"),
    IDLE("max-retry"),
    IDLE("auto-fix-gtid"),
    IDLE("disable-detect"),
    IDLE("enable-ansi-quotes"),
    {0},
};

static const TaskKey validator_keys[] = {
    {"mode", .why_idle = USE_VERIFY}, IDLE("worker-count"),
    IDLE("validate-interval"),        IDLE("check-interval"),
    IDLE("row-error-delay"),          IDLE("meta-flush-interval"),
    IDLE("batch-query-size"),         IDLE("max-pending-row-size"),
    IDLE("max-pending-row-count"),    {0},
};

static const TaskKey meta_keys[] = {
    {"binlog-name", .type = TASK_TEXT},
    {"binlog-pos", TASK_NUMBER, .most = UINT32_MAX},
    {"binlog-gtid", .type = TASK_TEXT},
    {0},
};

static const TaskKey instance_keys[] = {
    {"source-id", TASK_TEXT, .is_required = true},
    {"meta", TASK_SECTION, .keys = meta_keys},
    {"route-rules", .type = TASK_TEXTS},
    {"filter-rules", .type = TASK_TEXTS},
    {"expression-filters", .type = TASK_TEXTS},
    {"block-allow-list", .type = TASK_TEXT},
    {"black-white-list", .type = TASK_TEXT},
    {"column-mapping-rules", .refusal = NO_MAPPINGS},
    {"mydumper-config-name", .type = TASK_TEXT},
    {"loader-config-name", .type = TASK_TEXT},
    {"syncer-config-name", .type = TASK_TEXT},
    {"validator-config-name", .type = TASK_TEXT},
    {"mydumper", TASK_SECTION, .keys = mydumper_keys},
    {"loader", TASK_SECTION, .keys = loader_keys},
    {"syncer", TASK_SECTION, .keys = syncer_keys},
    {"syncer-thread", TASK_NUMBER, .most = 1024},
    {"mydumper-thread", .why_idle = COPIES_ITSELF},
    {"loader-thread", .why_idle = COPIES_ITSELF},
    {0},
};

static const TaskKey experimental_keys[] = {
    IDLE("async-checkpoint-flush"),
    {0},
};

const TaskKey task_keys[] = {
    {"name", TASK_TEXT, .is_required = true},
    {"task-mode", TASK_TEXT, .is_required = true, .choices = task_modes},
    {"target-database", TASK_SECTION, server_keys, .is_required = true},
    {"mysql-instances", TASK_SECTIONS, instance_keys, .is_required = true},
    {"shard-mode", TASK_TEXT, .choices = shard_modes},
    {"is-sharding", .type = TASK_BOOL},
    {"strict-optimistic-shard-mode", .type = TASK_BOOL},
    {"case-sensitive", .type = TASK_BOOL},
    {"online-ddl", .type = TASK_BOOL},
    {"online-ddl-scheme", TASK_TEXT, .choices = schemes},
    {"shadow-table-rules", TASK_TEXTS, .check = helper_pattern_check},
    {"trash-table-rules", TASK_TEXTS, .check = helper_pattern_check},
    {"routes", TASK_NAMED, .keys = route_keys},
    {"filters", TASK_NAMED, .keys = filter_keys},
    {"expression-filter", TASK_NAMED, .keys = expression_keys},
    {"block-allow-list", TASK_NAMED, .keys = list_keys},
    {"black-white-list", TASK_NAMED, .keys = list_keys},
    {"mydumpers", TASK_NAMED, .keys = mydumper_keys},
    {"loaders", TASK_NAMED, .keys = loader_keys},
    {"syncers", TASK_NAMED, .keys = syncer_keys},
    {"validators", TASK_NAMED, .keys = validator_keys},
    {"experimental", TASK_SECTION, .keys = experimental_keys},
    {"column-mappings", .refusal = NO_MAPPINGS},
    {"meta-schema", .why_idle = "progress is kept in ringfeed_meta"},
    {"timezone", .why_idle = "a TIMESTAMP keeps its moment, whatever the servers' zones"},
    {"collation_compatible", .why_idle = "DDL runs with the source's defaults"},
    {"ignore-checking-items", .why_idle = "`ringfeed check` is a command of its own"},
    IDLE("clean-dump-file"),
    IDLE("ansi-quotes"),
    IDLE("remove-meta"),
    IDLE("enable-heartbeat"),
    IDLE("heartbeat-update-interval"),
    IDLE("heartbeat-report-interval"),
    {0},
};

static const TaskKey purge_keys[] = {
    {"interval", .why_idle = HAS_STORE},
    {"expires", .why_idle = HAS_STORE},
    {"remain-space", .why_idle = HAS_STORE},
    {0},
};

static const TaskKey checker_keys[] = {
    {"check-enable", .why_idle = RETRIES_ITSELF},
    IDLE("backoff-rollback"),
    IDLE("backoff-max"),
    IDLE("check-interval"),
    IDLE("backoff-min"),
    IDLE("backoff-jitter"),
    IDLE("backoff-factor"),
    {0},
};

const TaskKey source_keys[] = {
    {"source-id", TASK_TEXT, .is_required = true},
    {"from", TASK_SECTION, server_keys, .is_required = true},
    {"enable-gtid", .type = TASK_BOOL},
    {"case-sensitive", .type = TASK_BOOL},
    {"filters", TASK_SECTIONS, .keys = filter_keys},
    {"purge", TASK_SECTION, .keys = purge_keys},
    {"checker", TASK_SECTION, .keys = checker_keys},
    {"enable", .why_idle = "every source of the task is followed"},
    {"flavor", .why_idle = "the server tells which it is"},
    {"enable-relay", .why_idle = HAS_STORE},
    {"relay-dir", .why_idle = HAS_STORE},
    IDLE("relay-binlog-name"),
    IDLE("relay-binlog-gtid"),
    IDLE("server-id"),
    IDLE("auto-fix-gtid"),
    IDLE("meta-dir"),
    IDLE("charset"),
    IDLE("tracer"),
    {0},
};
