#include "sinks/kafka/options.h"

#include "sinks/kafka/security.h"
#include "sinks/kafka/topic_name.h"

#include <inttypes.h>

#define URI_HINT "hint: Give kafka://host:9092,host2:9092/topic?protocol=canal-json."
#define BROKER "([A-Za-z0-9._-]+|\\[[0-9A-Fa-f:.]+\\])(:[0-9]{1,5})?"

enum {
    PARTITIONS_MAX = 100000,
    MESSAGE_BYTES_DEFAULT = 10 << 20,
    MESSAGE_BYTES_MAX = 1000000000,
    BATCH_BYTES_MAX = 1000000, /* Just below what a broker takes by default. */
    TIMEOUT_MS_DEFAULT = 10000,
    TIMEOUT_MS_MIN = 1000,
    TIMEOUT_MS_MAX = 300000,
};

static const char *const fixed_properties[][2] = {
    /* The sink bounds what is under way, and how long it may take. */
    {"message.max.bytes", "1000000000"},
    {"queue.buffering.max.kbytes", "2147483647"},
    {"queue.buffering.max.messages", "10000000"},
    {"message.timeout.ms", "0"},
    {"allow.auto.create.topics", "false"},
    {"linger.ms", "1"},
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "1000"},
};

void kafka_options_set(KafkaOptions *options, const char *property, const char *value) {
    if (value != NULL)
        g_hash_table_insert(options->properties, (char *)property, g_strdup(value));
}

static void set_number(KafkaOptions *options, const char *property, uint64_t value) {
    g_autofree char *text = g_strdup_printf("%" PRIu64, value);
    kafka_options_set(options, property, text);
}

static bool read_address(KafkaOptions *options, const char *uri, GError **error) {
    const char *brokers = strstr(uri, "://");
    if (brokers == NULL || brokers != strchr(uri, ':'))
        return fail(error, "--sink-uri names no broker\n" URI_HINT);
    if (strchr(uri, '#') != NULL) /* To other readers of the URI, it would end the parameters. */
        return fail(error, "--sink-uri has a #\nhint: Write it as %%23.");
    brokers += strlen("://");
    options->brokers = g_strndup(brokers, strcspn(brokers, "/?"));
    if (strchr(options->brokers, '@') != NULL)
        return fail(error, "--sink-uri has an account before its brokers\n"
                           "hint: Give it as the parameters sasl-mechanism, sasl-user and sasl-password.");
    if (!g_regex_match_simple("^" BROKER "(," BROKER ")*\\z", options->brokers, G_REGEX_RAW, 0))
        return fail(error, "the brokers of --sink-uri cannot be read\n" URI_HINT);
    const char *path = brokers + strlen(options->brokers);
    path += strspn(path, "/");
    size_t size = strcspn(path, "?");
    options->topic = g_strndup(path, size - (size > 0 && path[size - 1] == '/'));
    if (options->topic[0] == '\0')
        return fail(error, "--sink-uri names no topic\n" URI_HINT);
    kafka_options_set(options, "bootstrap.servers", options->brokers);
    return topic_name_check(options->topic, error);
}

static bool read_topic_options(KafkaOptions *options, Parameters *parameters, GError **error) {
    if (!parameters_count(parameters, "partition-num", PARTITIONS_MAX, &options->partition_count, error) ||
        !parameters_count(parameters, "replication-factor", INT16_MAX, &options->replication_factor, error) ||
        !parameters_flag(parameters, "auto-create-topic", &options->creates_topics, error) ||
        !parameters_count(parameters, "max-message-bytes", MESSAGE_BYTES_MAX, &options->max_message_bytes,
                          error))
        return false;
    options->batch_bytes = MIN(options->max_message_bytes, BATCH_BYTES_MAX);
    set_number(options, "batch.size", options->batch_bytes);
    return true;
}

static bool read_timeout(Parameters *parameters, const char *name, uint64_t *value_ms, GError **error) {
    *value_ms = TIMEOUT_MS_DEFAULT;
    return parameters_duration_ms(parameters, name, TIMEOUT_MS_MIN, TIMEOUT_MS_MAX, value_ms, error);
}

static bool read_timeouts(KafkaOptions *options, Parameters *parameters, GError **error) {
    if (!read_timeout(parameters, "dial-timeout", &options->dial_timeout_ms, error) ||
        !read_timeout(parameters, "read-timeout", &options->read_timeout_ms, error) ||
        !read_timeout(parameters, "write-timeout", &options->write_timeout_ms, error))
        return false;
    set_number(options, "socket.connection.setup.timeout.ms", options->dial_timeout_ms);
    set_number(options, "socket.timeout.ms", MAX(options->read_timeout_ms, options->write_timeout_ms));
    set_number(options, "request.timeout.ms", options->write_timeout_ms);
    return true;
}

/* Either way, no message overtakes one that failed. */
static bool read_acknowledgement(KafkaOptions *options, Parameters *parameters, GError **error) {
    const char *acks = parameters_text(parameters, "required-acks");
    if (acks == NULL || g_str_equal(acks, "-1")) {
        kafka_options_set(options, "enable.idempotence", "true");
        kafka_options_set(options, "enable.gapless.guarantee", "true");
    } else if (g_str_equal(acks, "1")) {
        kafka_options_set(options, "acks", "1");
        kafka_options_set(options, "max.in.flight", "1");
    } else {
        return fail(error,
                    "--sink-uri has required-acks=%s, and the checkpoint moves only on acknowledgement\n"
                    "hint: Give -1 for all replicas in sync, or 1 for the leader alone.",
                    acks);
    }
    unsigned retries = INT32_MAX;
    parameters_translate(parameters, "max-retry", "0", "1"); /* Idempotence needs one. */
    if (!parameters_count(parameters, "max-retry", INT32_MAX, &retries, error))
        return false;
    set_number(options, "retries", retries);
    return true;
}

static bool read_client(KafkaOptions *options, const char *changefeed_id, Parameters *parameters,
                        GError **error) {
    static const char *const compressions[] = {"none", "gzip", "snappy", "lz4", "zstd", NULL};
    unsigned compression = 0;
    if (!parameters_choice(parameters, "compression", compressions, &compression, error))
        return false;
    kafka_options_set(options, "compression.codec", compressions[compression]);
    g_autofree char *client_id = g_strconcat("ringfeed_", changefeed_id, NULL);
    kafka_options_set(options, "client.id", client_id);
    kafka_options_set(options, "client.id", parameters_text(parameters, "kafka-client-id"));
    parameters_ignore(parameters, "kafka-version"); /* Each broker tells what it can do. */
    return true;
}

KafkaOptions *kafka_options_read(const char *uri, const char *changefeed_id, Parameters *parameters,
                                 GError **error) {
    g_autoptr(KafkaOptions) options = g_new(KafkaOptions, 1);
    *options = (KafkaOptions){.replication_factor = 1,
                              .creates_topics = true,
                              .max_message_bytes = MESSAGE_BYTES_DEFAULT,
                              .properties = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free)};
    for (size_t i = 0; i < G_N_ELEMENTS(fixed_properties); i++)
        kafka_options_set(options, fixed_properties[i][0], fixed_properties[i][1]);
    bool wants_tls = g_strcmp0(g_uri_peek_scheme(uri), "kafka+ssl") == 0;
    if (!read_address(options, uri, error) || !read_topic_options(options, parameters, error) ||
        !read_timeouts(options, parameters, error) || !read_acknowledgement(options, parameters, error) ||
        !read_client(options, changefeed_id, parameters, error) ||
        !kafka_security_read(options, wants_tls, parameters, error))
        return NULL;
    return g_steal_pointer(&options);
}

void kafka_options_free(KafkaOptions *options) {
    g_free(options->brokers);
    g_free(options->topic);
    g_hash_table_unref(options->properties);
    g_clear_pointer(&options->oauth, oauth_free);
    g_free(options);
}
