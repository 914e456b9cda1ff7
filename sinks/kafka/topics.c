#include "sinks/kafka/topics.h"

#include "sinks/kafka/admin.h"

enum {
    PAUSE_MS = 50
};

static bool may_create(const KafkaOptions *options, const Topic *topic, GError **error) {
    return options->creates_topics ||
           fail(error, "Kafka at %s has no topic %s\nhint: Create it, or leave out auto-create-topic=false.",
                options->brokers, topic->name);
}

/* The broker that we ask may hear of a new topic later than the one that made it. */
static bool create(Producer *producer, Topic *topic, int32_t *count, GError **error) {
    const KafkaOptions *options = producer_options(producer);
    if (!may_create(options, topic, error) || !admin_create_topic(producer, topic, error))
        return false;
    for (uint64_t waited_ms = 0; waited_ms < options->read_timeout_ms; waited_ms += PAUSE_MS) {
        if (!admin_count_partitions(producer, topic, count, error))
            return false;
        if (*count > 0)
            return true;
        if (!producer_pause(producer, PAUSE_MS, error))
            return false;
    }
    return fail_as(error, RF_ERROR_PASSING,
                   "the topic %s was created, but does not appear\nhint: Check the cluster's controller.",
                   topic->name);
}

static bool settle(Producer *producer, Topic *topic, int32_t count, GError **error) {
    const KafkaOptions *options = producer_options(producer);
    int32_t wanted = g_str_equal(topic->name, options->topic) ? (int32_t)options->partition_count : 0;
    if (wanted > count)
        return fail(
            error,
            "--sink-uri has partition-num=%d, but the topic %s has %d\nhint: Leave partition-num out, or add "
            "partitions to the topic.",
            wanted, topic->name, count);
    topic->max_message_bytes = options->max_message_bytes;
    if (!admin_read_message_limit(producer, topic, &topic->max_message_bytes, error))
        return false;
    topic->partition_count = wanted != 0 ? wanted : count;
    return true;
}

/* Its partition_count stays 0 if it is missing and not needed. */
static Topic *look_up(Topics *topics, const char *name, bool is_needed, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&topics->lock);
    Producer *producer = topics->producer;
    Topic *topic = producer_check(producer, error) ? producer_topic(producer, name, error) : NULL;
    if (topic == NULL || topic->partition_count > 0)
        return topic;
    int32_t count = 0;
    if (!admin_count_partitions(producer, topic, &count, error))
        return NULL;
    if (count == 0 && is_needed && !create(producer, topic, &count, error))
        return NULL;
    return count == 0 || settle(producer, topic, count, error) ? topic : NULL;
}

Topic *topics_get(Topics *topics, const char *name, GError **error) {
    return look_up(topics, name, true, error);
}

bool topics_find(Topics *topics, const char *name, Topic **topic, GError **error) {
    Topic *found = look_up(topics, name, false, error);
    *topic = found != NULL && found->partition_count > 0 ? found : NULL;
    return found != NULL;
}

bool topics_probe(Topics *topics, const char *name, GError **error) {
    const Topic *topic = look_up(topics, name, false, error);
    return topic != NULL &&
           (topic->partition_count > 0 || may_create(producer_options(topics->producer), topic, error));
}
