/* The keys of the Kafka sink. */
#include "appliance/config/schema_sections.h"

#define OPTION(name, type)                                                                                   \
    { name, type, .sinks = SINK_KAFKA }
#define SECRET(name, kind)                                                                                   \
    { name, KEY_TEXT, .sinks = SINK_KAFKA, .secrecy = (kind) }

static const char *const large_message_options[] = {"none", "handle-key-only", "claim-check", NULL};
static const char *const value_compressions[] = {"none", "snappy", "lz4", NULL};
static const char *const compressions[] = {"none", "gzip", "snappy", "lz4", "zstd", NULL};
static const char *const mechanisms[] = {"plain",  "scram-sha-256", "scram-sha-512",
                                         "gssapi", "oauthbearer",   NULL};

static const ConfigKey large_message_keys[] = {
    {"large-message-handle-option", KEY_TEXT, .sinks = SINK_KAFKA, .choices = large_message_options},
    {"large-message-handle-compression", KEY_TEXT, .sinks = SINK_KAFKA, .choices = value_compressions},
    SECRET("claim-check-storage-uri", SECRET_IN_URI),
    OPTION("claim-check-raw-value", KEY_BOOL),
    {0},
};

const ConfigKey kafka_keys[] = {
    {"codec-config", KEY_SECTION, .keys = codec_keys},
    {"large-message-handle", KEY_SECTION, .keys = large_message_keys},
    {"glue-schema-registry-config", KEY_SECTION, .keys = glue_keys},
    OPTION("partition-num", KEY_NUMBER),
    OPTION("replication-factor", KEY_NUMBER),
    OPTION("required-acks", KEY_FRACTION),
    OPTION("max-message-bytes", KEY_SIZE),
    OPTION("dial-timeout", KEY_DURATION),
    OPTION("read-timeout", KEY_DURATION),
    OPTION("write-timeout", KEY_DURATION),
    OPTION("auto-create-topic", KEY_BOOL),
    OPTION("enable-tls", KEY_BOOL),
    OPTION("insecure-skip-verify", KEY_BOOL),
    OPTION("output-raw-change-event", KEY_BOOL),
    {"sasl-gssapi-disable-pafxfast", .type = KEY_BOOL},
    {"kafka-version", KEY_TEXT, .why_idle = "each broker tells what it can do"},
    OPTION("kafka-client-id", KEY_TEXT),
    {"compression", KEY_TEXT, .sinks = SINK_KAFKA, .choices = compressions},
    OPTION("ca", KEY_TEXT),
    OPTION("cert", KEY_TEXT),
    OPTION("key", KEY_TEXT),
    {"sasl-mechanism", KEY_TEXT, .sinks = SINK_KAFKA, .choices = mechanisms},
    OPTION("sasl-user", KEY_TEXT),
    SECRET("sasl-password", SECRET_WHOLE),
    OPTION("sasl-gssapi-auth-type", KEY_TEXT),
    OPTION("sasl-gssapi-keytab-path", KEY_TEXT),
    OPTION("sasl-gssapi-kerberos-config-path", KEY_TEXT),
    OPTION("sasl-gssapi-service-name", KEY_TEXT),
    OPTION("sasl-gssapi-user", KEY_TEXT),
    SECRET("sasl-gssapi-password", SECRET_WHOLE),
    OPTION("sasl-gssapi-realm", KEY_TEXT),
    OPTION("sasl-oauth-client-id", KEY_TEXT),
    SECRET("sasl-oauth-client-secret", SECRET_WHOLE),
    SECRET("sasl-oauth-token-url", SECRET_IN_URI),
    OPTION("sasl-oauth-grant-type", KEY_TEXT),
    OPTION("sasl-oauth-audience", KEY_TEXT),
    OPTION("sasl-oauth-scopes", KEY_TEXTS),
    {0},
};
