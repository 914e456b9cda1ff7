/* One run's connection to the cluster, which its sessions share. Any thread may call.
 *
 * The first failure ends it for all: it drops what it has not sent, and the next run starts at the
 * checkpoint. So a partition never gets a message without those before it. */
#pragma once

#include "proto/wire.h"
#include "sinks/kafka/faults.h"
#include "sinks/kafka/options.h"
#include "sinks/sink.h"

enum {
    /* The most that Kafka adds to a key and a value, where they make a batch of their own. */
    KAFKA_MESSAGE_OVERHEAD = 96
};

typedef struct Producer Producer;

typedef struct {
    char *name;
    rd_kafka_topic_t *handle;
    /* Set before the first message */
    int32_t partition_count;
    size_t max_message_bytes;
    int32_t live_broker; /* When it was looked up. */
    /* The producer's own */
    size_t unacknowledged_bytes;
} Topic;

/* What one session has under way. A zeroed one is ready. */
typedef struct {
    size_t unacknowledged_bytes;
} Tally;

/* Takes over the options, and reaches for nothing yet. It ends if it finds the lease lost. */
Producer *producer_new(KafkaOptions *options, const SinkLease *lease);
/* Waits until the process has no other producer of this name, whose messages could arrive among ours. */
bool producer_start(Producer *producer, const char *name, GError **error);
/* These two never block. */
void producer_abandon(Producer *producer);
void producer_free(Producer *producer);

const KafkaOptions *producer_options(const Producer *producer);
rd_kafka_t *producer_client(const Producer *producer);
/* The producer keeps it. NULL on failure. One thread at a time may call this. */
Topic *producer_topic(Producer *producer, const char *name, GError **error);

/* Copies the message. It first waits if too much is under way. An empty key or value goes as null. */
bool producer_send(Producer *producer, Tally *tally, Topic *topic, int32_t partition, Slice key, Slice value,
                   GError **error);
/* Returns once all that the tally counts is acknowledged. */
bool producer_await(Producer *producer, const Tally *tally, GError **error);
/* Call before the tally is freed. */
void producer_forget(Producer *producer, const Tally *tally);

/* Fails if the producer has ended. */
bool producer_check(Producer *producer, GError **error);
/* Waits this long, unless the producer ends. */
bool producer_pause(Producer *producer, int64_t wait_ms, GError **error);
/* Why a connection last failed, or NULL. The caller frees it. */
char *producer_last_trouble(Producer *producer, rd_kafka_resp_err_t *code);
