#include "sinks/kafka/producer.h"

#include "sinks/kafka/client.h"
#include "sinks/kafka/sole_user.h"

#include <inttypes.h>

enum {
    SESSION_BYTES_MAX = 2 << 20,
    POLL_MS = 1000,
    TURN_WAIT_MS = 20,
};

struct Producer {
    KafkaOptions *options;
    const SinkLease *lease;
    char *name; /* NULL until it has its turn. */
    GHashTable *topics;
    rd_kafka_queue_t *events;

    GMutex lock;
    GCond changed;
    rd_kafka_t *client;
    GError *failure; /* Once it is set, no tally is touched again. */
    bool is_freed;
    rd_kafka_resp_err_t trouble_code;
    char *trouble;
};

static void topic_free(void *data) {
    Topic *topic = data;
    rd_kafka_topic_destroy(topic->handle);
    g_free(topic->name);
    g_free(topic);
}

Producer *producer_new(KafkaOptions *options, const SinkLease *lease) {
    Producer *producer = g_new0(Producer, 1);
    producer->options = options;
    producer->lease = lease;
    producer->topics = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, topic_free);
    g_mutex_init(&producer->lock);
    g_cond_init(&producer->changed);
    return producer;
}

static void destroy(Producer *producer) {
    g_hash_table_unref(producer->topics);
    g_clear_pointer(&producer->events, rd_kafka_queue_destroy);
    g_clear_pointer(&producer->client, rd_kafka_destroy);
    if (producer->name != NULL)
        sole_user_leave(producer->name);
    kafka_options_free(producer->options);
    g_clear_error(&producer->failure);
    g_mutex_clear(&producer->lock);
    g_cond_clear(&producer->changed);
    g_free(producer->trouble);
    g_free(producer->name);
    g_free(producer);
}

/* With the lock held. Takes over the error. */
static void end(Producer *producer, GError *failure) {
    if (producer->failure != NULL) {
        g_error_free(failure);
        return;
    }
    producer->failure = failure;
    if (producer->client != NULL)
        rd_kafka_purge(producer->client,
                       RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT | RD_KAFKA_PURGE_F_NON_BLOCKING);
    g_cond_broadcast(&producer->changed);
}

/* With the lock held. */
static bool is_sound(const Producer *producer, GError **error) {
    if (producer->failure != NULL)
        g_propagate_error(error, g_error_copy(producer->failure));
    return producer->failure == NULL;
}

static size_t charge(size_t key_size, size_t value_size) {
    return key_size + value_size + KAFKA_MESSAGE_OVERHEAD;
}

/* A message that is purged only follows another's failure, whose report says more. */
static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *data) {
    (void)client;
    Producer *producer = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    if (producer->failure != NULL || message->err == RD_KAFKA_RESP_ERR__PURGE_QUEUE ||
        message->err == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT)
        return;
    Topic *topic = rd_kafka_topic_opaque(message->rkt);
    if (message->err != RD_KAFKA_RESP_ERR_NO_ERROR) {
        end(producer,
            kafka_fault(message->err, NULL, "Kafka did not take a message for the topic %s", topic->name));
        return;
    }
    Tally *tally = message->_private;
    tally->unacknowledged_bytes -= charge(message->key_len, message->len);
    topic->unacknowledged_bytes -= charge(message->key_len, message->len);
}

static void on_error(rd_kafka_t *client, int code, const char *reason, void *data) {
    Producer *producer = data;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        return;
    g_free(producer->trouble);
    producer->trouble = g_strdup(reason);
    producer->trouble_code = code;
    rd_kafka_resp_err_t fatal_code = rd_kafka_fatal_error(client, NULL, 0);
    if (code == RD_KAFKA_RESP_ERR__FATAL && fatal_code != RD_KAFKA_RESP_ERR__GAPLESS_GUARANTEE)
        end(producer, kafka_fault(fatal_code, reason, "Kafka takes no more from this producer"));
}

static void on_token_due(rd_kafka_t *client, const char *config, void *data) {
    (void)config;
    kafka_client_renew_token(client, ((Producer *)data)->options);
}

/* It also destroys the client, which may have to wait for a name server. */
static void *serve_events(void *data) {
    Producer *producer = data;
    for (bool is_freed = false; !is_freed;) {
        rd_kafka_poll(producer->client, POLL_MS);
        g_mutex_lock(&producer->lock);
        is_freed = producer->is_freed;
        g_cond_broadcast(&producer->changed);
        g_mutex_unlock(&producer->lock);
    }
    destroy(producer);
    return NULL;
}

static bool await_turn(Producer *producer, const char *name, GError **error) {
    for (uint64_t waited_ms = 0; !sole_user_enter(name); waited_ms += TURN_WAIT_MS) {
        if (waited_ms >= producer->options->dial_timeout_ms)
            return fail_as(
                error, RF_ERROR_PASSING,
                "the last run's connections to Kafka have not closed yet\n"
                "hint: Check that the name server, and any registry or claim-check storage, answer.");
        if (!producer_pause(producer, TURN_WAIT_MS, error))
            return false;
    }
    producer->name = g_strdup(name);
    return true;
}

bool producer_start(Producer *producer, const char *name, GError **error) {
    if (!await_turn(producer, name, error))
        return false;
    rd_kafka_conf_t *settings = rd_kafka_conf_new();
    rd_kafka_conf_set_opaque(settings, producer);
    rd_kafka_conf_set_dr_msg_cb(settings, on_delivery);
    rd_kafka_conf_set_error_cb(settings, on_error);
    if (producer->options->oauth != NULL)
        rd_kafka_conf_set_oauthbearer_token_refresh_cb(settings, on_token_due);
    rd_kafka_t *client = kafka_client_new(settings, producer->options, error);
    if (client == NULL)
        return false;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    producer->client = client;
    producer->events = rd_kafka_queue_get_main(client);
    g_thread_unref(g_thread_new("kafka", serve_events, producer));
    return true;
}

void producer_abandon(Producer *producer) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    end(producer, g_error_new_literal(RF_ERROR, RF_ERROR_PASSING, "the changefeed's run has ended"));
}

void producer_free(Producer *producer) {
    producer_abandon(producer);
    if (producer->client == NULL) {
        destroy(producer);
        return;
    }
    g_mutex_lock(&producer->lock);
    producer->is_freed = true;
    rd_kafka_queue_yield(producer->events);
    g_mutex_unlock(&producer->lock);
}

const KafkaOptions *producer_options(const Producer *producer) {
    return producer->options;
}

rd_kafka_t *producer_client(const Producer *producer) {
    return producer->client;
}

Topic *producer_topic(Producer *producer, const char *name, GError **error) {
    Topic *topic = g_hash_table_lookup(producer->topics, name);
    if (topic != NULL)
        return topic;
    topic = g_new0(Topic, 1);
    rd_kafka_topic_conf_t *settings = rd_kafka_default_topic_conf_dup(producer->client);
    rd_kafka_topic_conf_set_opaque(settings, topic);
    topic->handle = rd_kafka_topic_new(producer->client, name, settings);
    if (topic->handle == NULL) {
        g_propagate_error(error,
                          kafka_fault(rd_kafka_last_error(), NULL, "could not open the topic %s", name));
        g_free(topic);
        return NULL;
    }
    topic->name = g_strdup(name);
    g_hash_table_insert(producer->topics, topic->name, topic);
    return topic;
}

static GError *stall_fault(const Producer *producer) {
    return kafka_fault(RD_KAFKA_RESP_ERR__TIMED_OUT, producer->trouble,
                       "Kafka at %s has acknowledged nothing for the write-timeout of %" PRIu64 " ms",
                       producer->options->brokers, producer->options->write_timeout_ms);
}

/* With the lock held. Waits until the count is down to `goal`, for as long as it keeps changing. */
static bool await_count(Producer *producer, const size_t *count, size_t goal, GError **error) {
    size_t seen = 0;
    int64_t deadline_us = 0;
    while (producer->failure == NULL && *count > goal) {
        if (*count != seen)
            deadline_us = g_get_monotonic_time() + (int64_t)producer->options->write_timeout_ms * 1000;
        seen = *count;
        if (!g_cond_wait_until(&producer->changed, &producer->lock, deadline_us) && *count == seen)
            end(producer, stall_fault(producer));
    }
    return is_sound(producer, error);
}

/* A broker refuses a batch that is larger than the topic's messages may be, and librdkafka has one batch size
 * for all topics. So a topic with a lower limit never has more than that under way. */
static bool await_room(Producer *producer, const Tally *tally, const Topic *topic, size_t bytes,
                       GError **error) {
    if (!await_count(producer, &tally->unacknowledged_bytes, SESSION_BYTES_MAX, error))
        return false;
    size_t limit = topic->max_message_bytes;
    return limit >= producer->options->batch_bytes ||
           await_count(producer, &topic->unacknowledged_bytes, limit - MIN(bytes, limit), error);
}

/* With the lock held. After a freeze, a worker may go on before the collector's own thread does. */
static bool has_lease(Producer *producer, GError **error) {
    GError *lost = NULL;
    if (!sink_lease_check(*producer->lease, &lost))
        end(producer, lost);
    return is_sound(producer, error);
}

static void *bytes_or_null(Slice slice) {
    return slice.size == 0 ? NULL : (void *)slice.data;
}

bool producer_send(Producer *producer, Tally *tally, Topic *topic, int32_t partition, Slice key, Slice value,
                   GError **error) {
    size_t bytes = charge(key.size, value.size);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    if (!await_room(producer, tally, topic, bytes, error) || !has_lease(producer, error))
        return false;
    tally->unacknowledged_bytes += bytes;
    topic->unacknowledged_bytes += bytes;
    if (rd_kafka_produce(topic->handle, partition, RD_KAFKA_MSG_F_COPY, bytes_or_null(value), value.size,
                         bytes_or_null(key), key.size, tally) == 0)
        return true;
    rd_kafka_resp_err_t code = rd_kafka_last_error();
    if (code != RD_KAFKA_RESP_ERR__FATAL) /* The cause of that one is on its way to the event thread. */
        end(producer, kafka_fault(code, NULL, "could not send to the topic %s", topic->name));
    return await_count(producer, &tally->unacknowledged_bytes, 0, error);
}

bool producer_await(Producer *producer, const Tally *tally, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    return await_count(producer, &tally->unacknowledged_bytes, 0, error);
}

void producer_forget(Producer *producer, const Tally *tally) {
    g_mutex_lock(&producer->lock);
    bool is_in_use = tally->unacknowledged_bytes > 0;
    g_mutex_unlock(&producer->lock);
    if (is_in_use)
        producer_abandon(producer);
}

bool producer_check(Producer *producer, GError **error) {
    return producer_pause(producer, 0, error);
}

bool producer_pause(Producer *producer, int64_t wait_ms, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    int64_t deadline_us = g_get_monotonic_time() + wait_ms * 1000;
    while (producer->failure == NULL && g_get_monotonic_time() < deadline_us)
        g_cond_wait_until(&producer->changed, &producer->lock, deadline_us);
    return is_sound(producer, error);
}

char *producer_last_trouble(Producer *producer, rd_kafka_resp_err_t *code) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&producer->lock);
    *code = producer->trouble_code;
    return g_strdup(producer->trouble);
}
