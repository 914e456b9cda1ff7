/* What a kafka:// URI says about the cluster and the way to it. No message made here holds a secret. */
#pragma once

#include "sinks/kafka/oauth.h"

typedef struct {
    char *brokers;
    char *topic;
    unsigned partition_count; /* 0 unless it is given. */
    unsigned replication_factor;
    bool creates_topics;
    unsigned max_message_bytes;
    unsigned batch_bytes; /* The most that librdkafka puts into one batch of several messages. */
    uint64_t dial_timeout_ms;
    uint64_t read_timeout_ms;
    uint64_t write_timeout_ms;
    GHashTable *properties; /* librdkafka's, by name. */
    OAuth *oauth;           /* May be NULL. */
} KafkaOptions;

/* `parameters` are those of `uri`. */
KafkaOptions *kafka_options_read(const char *uri, const char *changefeed_id, Parameters *parameters,
                                 GError **error);
void kafka_options_free(KafkaOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KafkaOptions, kafka_options_free)

/* Does nothing for a value that is NULL. */
void kafka_options_set(KafkaOptions *options, const char *property, const char *value);
