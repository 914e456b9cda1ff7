#include "sinks/kafka/kafka_sink.h"

#include "sinks/kafka/router.h"
#include "sinks/kafka/sender.h"

enum {
    BATCH_ROWS_DEFAULT = 16,
    BATCH_ROWS_MAX = 1 << 20,
};

typedef struct {
    MessageSink base;
    Producer *producer;
    Router *router;
    LargeHandling large;
    unsigned batch_rows_max;
} KafkaSink;

typedef struct {
    MessageSession base;
    Sender *sender;
} KafkaSession;

static KafkaSink *sink_of(const MessageSession *session) {
    return (KafkaSink *)session->sink;
}

static Sender *sender_of(const MessageSession *session) {
    return ((const KafkaSession *)session)->sender;
}

static MessageSession *session_new(MessageSink *base) {
    KafkaSink *sink = (KafkaSink *)base;
    KafkaSession *session = g_new0(KafkaSession, 1);
    session->sender = sender_new(sink->producer, &sink->large, sink->batch_rows_max, &session->base.encoder);
    return &session->base;
}

static void session_free(MessageSession *session) {
    sender_free(sender_of(session));
    g_free(session);
}

static bool reach_cluster(MessageSession *session, GError **error) {
    KafkaSink *sink = sink_of(session);
    return producer_start(sink->producer, sink->base.checkpoint_path, error) &&
           router_start(sink->router, sink->base.checkpoint_path, error);
}

static bool route_table(MessageSession *session, const SinkTable *names, MessageTable *table,
                        GError **error) {
    return router_route_table(sink_of(session)->router, names, table, error);
}

static bool send_row(MessageSession *session, const MessageTable *table, const Row *row, GError **error) {
    const TableRoute *route = table->route;
    uint64_t number = 0;
    if (!partitioner_number(route->partitioner, &session->encoder, row, &number, error))
        return false;
    int32_t partition = (int32_t)(number % (uint64_t)route->topic->partition_count);
    return sender_add_row(sender_of(session), route->topic, partition, table->prepared, row, error);
}

static bool has_event(const Encoder *encoder) {
    return encoder->key.size + encoder->out.size > 0;
}

static bool send_ddl(MessageSession *session, const DdlEvent *event, const DdlEvent *at_source,
                     GError **error) {
    Router *router = sink_of(session)->router;
    const CodecOps *format = session->sink->codec->ops;
    sender_drop_event(sender_of(session));
    format->add_ddl(&session->encoder, event);
    if (has_event(&session->encoder)) {
        Topic *topic = router_ddl_topic(router, at_source, error);
        if (topic == NULL || !sender_spread(sender_of(session), topic,
                                            format->sends_ddl_once ? 1 : topic->partition_count, error))
            return false;
    }
    router_note_ddl(router, at_source);
    return true;
}

static bool send_watermark(MessageSession *session, const Pb__Mark *mark, GError **error) {
    session->sink->codec->ops->add_watermark(&session->encoder, mark);
    if (!has_event(&session->encoder))
        return true;
    const GPtrArray *topics = router_active_topics(sink_of(session)->router, error);
    for (guint i = 0; topics != NULL && i < topics->len; i++) {
        Topic *topic = topics->pdata[i];
        if (!sender_spread(sender_of(session), topic, topic->partition_count, error))
            return false;
    }
    return topics != NULL;
}

static bool flush(MessageSession *session, GError **error) {
    return sender_flush(sender_of(session), error);
}

static bool prepare_checkpoint(MessageSession *session, GError **error) {
    return producer_check(sink_of(session)->producer, error) && router_save(sink_of(session)->router, error);
}

static bool check_producer(MessageSession *session, GError **error) {
    return producer_check(sink_of(session)->producer, error);
}

static bool note_table(MessageSink *base, const SinkTable *names, GError **error) {
    return router_note_table(((KafkaSink *)base)->router, base->codec, names, error);
}

static void abandon(MessageSink *base) {
    producer_abandon(((KafkaSink *)base)->producer);
}

static void clear(MessageSink *base) {
    KafkaSink *sink = (KafkaSink *)base;
    g_clear_pointer(&sink->router, router_free);
    g_clear_pointer(&sink->producer, producer_free);
    large_handling_clear(&sink->large);
}

static bool read_message_options(KafkaSink *sink, Parameters *parameters, GError **error) {
    static const char *const atomicities[] = {"none", NULL};
    unsigned atomicity = ATOMICITY_NONE;
    bool keeps_updates_whole = false;
    if (!message_sink_read_parameters(&sink->base, parameters, error) ||
        !parameters_choice(parameters, "transaction-atomicity", atomicities, &atomicity, error) ||
        !parameters_count(parameters, "max-batch-size", BATCH_ROWS_MAX, &sink->batch_rows_max, error) ||
        !parameters_flag(parameters, "output-raw-change-event", &keeps_updates_whole, error))
        return false;
    sink->base.splits_key_changes |= !keeps_updates_whole;
    return large_handling_read(&sink->large, sink->base.codec, parameters, error);
}

static bool read_definition(KafkaSink *sink, const Pb__Changefeed *definition, GError **error) {
    const char *query = strchr(definition->sink_uri, '?');
    g_autoptr(Parameters) parameters = parameters_parse(query == NULL ? NULL : query + 1, error);
    KafkaOptions *options = parameters == NULL
                                ? NULL
                                : kafka_options_read(definition->sink_uri, definition->id, parameters, error);
    if (options == NULL)
        return false;
    sink->producer = producer_new(options, &sink->base.sink.lease);
    if (!read_message_options(sink, parameters, error) || !parameters_check_all_known(parameters, error))
        return false;
    sink->router = router_new(sink->producer, definition, error);
    return sink->router != NULL;
}

Sink *kafka_sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    static const Outlet outlet = {
        .session_new = session_new,
        .session_free = session_free,
        .open = reach_cluster,
        .route_table = route_table,
        .free_route = table_route_free,
        .add_row = send_row,
        .add_ddl = send_ddl,
        .add_watermark = send_watermark,
        .flush = flush,
        .prepare_checkpoint = prepare_checkpoint,
        .check = check_producer,
        .note_table = note_table,
        .abandon = abandon,
        .clear = clear,
    };
    KafkaSink *sink = g_new0(KafkaSink, 1);
    message_sink_init(&sink->base, &outlet, definition, data_dir);
    sink->batch_rows_max = BATCH_ROWS_DEFAULT;
    if (read_definition(sink, definition, error))
        return &sink->base.sink;
    sink->base.sink.ops->free(&sink->base.sink);
    return NULL;
}

bool kafka_sink_probe(const Pb__Changefeed *definition, const char *data_dir, GError **error) {
    KafkaSink *sink = (KafkaSink *)kafka_sink_open(definition, data_dir, error);
    if (sink == NULL)
        return false;
    g_autofree char *name = g_uuid_string_random(); /* It sends nothing, so it waits for no other producer. */
    bool is_usable = producer_start(sink->producer, name, error) && router_probe(sink->router, error);
    sink->base.sink.ops->free(&sink->base.sink);
    return is_usable;
}
