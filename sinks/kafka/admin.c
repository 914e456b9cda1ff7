#include "sinks/kafka/admin.h"

enum {
    PARTITIONS_DEFAULT = 3,
    /* A question for metadata cannot be interrupted, so the first tries are short. */
    FIRST_TRY_MS = 250,
    LONGEST_TRY_MS = 4000,
    PAUSE_MS = 100,
    CAUSE_BYTES = 256,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_event_t, rd_kafka_event_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_queue_t, rd_kafka_queue_destroy)

static rd_kafka_resp_err_t ask_metadata(Producer *producer, Topic *topic, int wait_ms, int32_t *count) {
    const rd_kafka_metadata_t *metadata = NULL;
    rd_kafka_resp_err_t code =
        rd_kafka_metadata(producer_client(producer), false, topic->handle, &metadata, wait_ms);
    if (code != RD_KAFKA_RESP_ERR_NO_ERROR)
        return code;
    *count = metadata->topic_cnt == 1 ? metadata->topics[0].partition_cnt : 0;
    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
    if (metadata->broker_cnt > 0)
        topic->live_broker = metadata->brokers[0].id;
    rd_kafka_metadata_destroy(metadata);
    if (code != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return code;
    *count = 0;
    return RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* *is_final tells that to ask again at once would be no use. */
static GError *explain(Producer *producer, const Topic *topic, rd_kafka_resp_err_t code, bool *is_final) {
    if (code != RD_KAFKA_RESP_ERR__TRANSPORT && code != RD_KAFKA_RESP_ERR__TIMED_OUT) {
        GError *fault = kafka_fault(code, NULL, "could not look up the topic %s", topic->name);
        *is_final = error_is(fault, RF_ERROR_FATAL);
        return fault;
    }
    g_autofree char *trouble = producer_last_trouble(producer, &code);
    *is_final = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;
    return kafka_fault(*is_final ? code : RD_KAFKA_RESP_ERR__TRANSPORT,
                       trouble != NULL ? trouble : "it does not answer", "could not connect to Kafka at %s",
                       producer_options(producer)->brokers);
}

bool admin_count_partitions(Producer *producer, Topic *topic, int32_t *count, GError **error) {
    int64_t deadline_ms =
        g_get_monotonic_time() / 1000 + (int64_t)producer_options(producer)->dial_timeout_ms;
    for (int wait_ms = FIRST_TRY_MS;; wait_ms = MIN(2 * wait_ms, LONGEST_TRY_MS)) {
        rd_kafka_resp_err_t code = ask_metadata(producer, topic, wait_ms, count);
        if (code == RD_KAFKA_RESP_ERR_NO_ERROR)
            return true;
        bool is_final = false;
        g_autoptr(GError) fault = explain(producer, topic, code, &is_final);
        if (is_final || g_get_monotonic_time() / 1000 >= deadline_ms) {
            g_propagate_error(error, g_steal_pointer(&fault));
            return false;
        }
        if (!producer_pause(producer, PAUSE_MS, error))
            return false;
    }
}

static rd_kafka_AdminOptions_t *request_options(Producer *producer) {
    rd_kafka_AdminOptions_t *options =
        rd_kafka_AdminOptions_new(producer_client(producer), RD_KAFKA_ADMIN_OP_ANY);
    int timeout_ms = (int)producer_options(producer)->read_timeout_ms;
    char cause[CAUSE_BYTES];
    rd_kafka_AdminOptions_set_request_timeout(options, timeout_ms, cause, sizeof cause);
    return options;
}

/* librdkafka answers by itself once the request's time is up. */
static rd_kafka_event_t *await_answer(Producer *producer, rd_kafka_queue_t *answers, GError **error) {
    rd_kafka_event_t *answer = NULL;
    while (answer == NULL && producer_check(producer, error))
        answer = rd_kafka_queue_poll(answers, PAUSE_MS);
    return answer;
}

static bool check_creation(rd_kafka_event_t *answer, const Topic *topic, GError **error) {
    rd_kafka_resp_err_t code = rd_kafka_event_error(answer);
    const char *detail = rd_kafka_event_error_string(answer);
    size_t count = 0;
    const rd_kafka_topic_result_t **results =
        rd_kafka_CreateTopics_result_topics(rd_kafka_event_CreateTopics_result(answer), &count);
    if (count > 0) {
        code = rd_kafka_topic_result_error(results[0]);
        detail = rd_kafka_topic_result_error_string(results[0]);
    }
    if (code == RD_KAFKA_RESP_ERR_NO_ERROR || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
        return true;
    g_propagate_error(error, kafka_fault(code, detail, "could not create the topic %s", topic->name));
    return false;
}

bool admin_create_topic(Producer *producer, const Topic *topic, GError **error) {
    const KafkaOptions *given = producer_options(producer);
    int partition_count = given->partition_count != 0 ? (int)given->partition_count : PARTITIONS_DEFAULT;
    char cause[CAUSE_BYTES] = "";
    rd_kafka_NewTopic_t *order = rd_kafka_NewTopic_new(topic->name, partition_count,
                                                       (int)given->replication_factor, cause, sizeof cause);
    if (order == NULL)
        return fail(error,
                    "could not create the topic %s: %s\nhint: Mend partition-num or replication-factor.",
                    topic->name, cause);
    g_autoptr(rd_kafka_AdminOptions_t) options = request_options(producer);
    g_autoptr(rd_kafka_queue_t) answers = rd_kafka_queue_new(producer_client(producer));
    rd_kafka_CreateTopics(producer_client(producer), &order, 1, options, answers);
    rd_kafka_NewTopic_destroy(order);
    g_autoptr(rd_kafka_event_t) answer = await_answer(producer, answers, error);
    return answer != NULL && check_creation(answer, topic, error);
}

static void find_limit(const rd_kafka_ConfigResource_t *resource, size_t *bytes) {
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    for (size_t i = 0; i < count; i++) {
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        guint64 number = 0;
        if (g_strcmp0(rd_kafka_ConfigEntry_name(entries[i]), "max.message.bytes") == 0 && value != NULL &&
            g_ascii_string_to_unsigned(value, 10, 1, INT32_MAX, &number, NULL))
            *bytes = number;
    }
}

bool admin_read_message_limit(Producer *producer, const Topic *topic, size_t *bytes, GError **error) {
    rd_kafka_ConfigResource_t *question = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic->name);
    g_autoptr(rd_kafka_AdminOptions_t) options = request_options(producer);
    g_autoptr(rd_kafka_queue_t) answers = rd_kafka_queue_new(producer_client(producer));
    /* Any broker can tell, so there is no need to wait for a controller. */
    char cause[CAUSE_BYTES];
    rd_kafka_AdminOptions_set_broker(options, topic->live_broker, cause, sizeof cause);
    rd_kafka_DescribeConfigs(producer_client(producer), &question, 1, options, answers);
    rd_kafka_ConfigResource_destroy(question);
    g_autoptr(rd_kafka_event_t) answer = await_answer(producer, answers, error);
    if (answer == NULL)
        return false;
    rd_kafka_resp_err_t code = rd_kafka_event_error(answer);
    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT || code == RD_KAFKA_RESP_ERR__TRANSPORT) {
        g_propagate_error(error, kafka_fault(code, rd_kafka_event_error_string(answer),
                                             "could not read the settings of the topic %s", topic->name));
        return false;
    }
    size_t count = 0;
    const rd_kafka_ConfigResource_t **resources =
        rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer), &count);
    if (count > 0)
        find_limit(resources[0], bytes);
    return true;
}
