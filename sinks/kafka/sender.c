#include "sinks/kafka/sender.h"

#include "sinks/kafka/batch.h"

enum {
    BATCHED_BYTES_MAX = 1 << 20, /* In all partitions together. */
    KEEP_BYTES = 1 << 20,
};

struct Sender {
    Producer *producer;
    const LargeHandling *large;
    unsigned batch_rows_max;
    Encoder *encoder;
    Tally tally;
    Buffer compressed;
    ObjectStore *claims;
    /* The open batches, which are all for one topic. */
    Topic *batch_topic;
    GArray *batches;         /* Batch, by partition. */
    GArray *used_partitions; /* int32_t: those whose batch has buffers. */
    size_t batched_bytes;
};

typedef struct {
    Slice key;
    Slice value;
} Event;

Sender *sender_new(Producer *producer, const LargeHandling *large, unsigned batch_rows_max,
                   Encoder *encoder) {
    Sender *sender = g_new(Sender, 1);
    *sender = (Sender){.producer = producer,
                       .large = large,
                       .batch_rows_max = batch_rows_max,
                       .encoder = encoder,
                       .claims = large->claims == NULL ? NULL : object_store_clone(large->claims),
                       .batches = g_array_new(false, true, sizeof(Batch)),
                       .used_partitions = g_array_new(false, false, sizeof(int32_t))};
    g_array_set_clear_func(sender->batches, (GDestroyNotify)batch_clear);
    encoder->wants_keys = true;
    return sender;
}

void sender_free(Sender *sender) {
    producer_forget(sender->producer, &sender->tally);
    buffer_free(&sender->compressed);
    g_clear_pointer(&sender->claims, object_store_free);
    g_array_unref(sender->batches);
    g_array_unref(sender->used_partitions);
    g_free(sender);
}

static bool is_batched(const Sender *sender) {
    return sender->encoder->codec->ops->is_batched;
}

static Event encoded_event(Sender *sender) {
    Slice value = buffer_slice(&sender->encoder->out);
    return (Event){buffer_slice(&sender->encoder->key),
                   large_handling_compress(sender->large, value, &sender->compressed)};
}

void sender_drop_event(Sender *sender) {
    sender->encoder->key.size = 0;
    sender->encoder->out.size = 0;
}

static bool is_empty(Event event) {
    return event.key.size + event.value.size == 0;
}

static size_t size_alone(const Sender *sender, Event event) {
    return event.key.size + event.value.size + KAFKA_MESSAGE_OVERHEAD +
           (is_batched(sender) ? BATCH_OVERHEAD : 0);
}

static bool check_size(const Sender *sender, const Topic *topic, Event event, const char *hint,
                       GError **error) {
    return size_alone(sender, event) <= topic->max_message_bytes ||
           fail(error,
                "its message has %zu bytes, and the topic %s takes %zu\nhint: Raise the topic's "
                "max.message.bytes%s.",
                size_alone(sender, event), topic->name, topic->max_message_bytes, hint);
}

/* The event as a message of its own, which may lie in `frame`. */
static Event framed(const Sender *sender, Event event, Batch *frame) {
    if (!is_batched(sender))
        return event;
    batch_add(frame, event.key, event.value);
    return (Event){buffer_slice(&frame->key), buffer_slice(&frame->value)};
}

static bool send_message(Sender *sender, Topic *topic, int32_t partition, Event message, GError **error) {
    return producer_send(sender->producer, &sender->tally, topic, partition, message.key, message.value,
                         error);
}

static bool send_batch(Sender *sender, int32_t partition, GError **error) {
    Batch *batch = &g_array_index(sender->batches, Batch, partition);
    Event message = {buffer_slice(&batch->key), buffer_slice(&batch->value)};
    bool is_sent = batch->count == 0 || send_message(sender, sender->batch_topic, partition, message, error);
    sender->batched_bytes -= batch->key.size + batch->value.size;
    batch->key.size = 0;
    batch->value.size = 0;
    batch->count = 0;
    return is_sent;
}

static bool send_batches(Sender *sender, GError **error) {
    for (guint i = 0; i < sender->used_partitions->len; i++) {
        int32_t partition = g_array_index(sender->used_partitions, int32_t, i);
        if (!send_batch(sender, partition, error))
            return false;
        batch_clear(&g_array_index(sender->batches, Batch, partition));
    }
    g_array_set_size(sender->used_partitions, 0);
    return true;
}

static bool add_to_batch(Sender *sender, Topic *topic, int32_t partition, Event event, GError **error) {
    if ((topic != sender->batch_topic || sender->batched_bytes > BATCHED_BYTES_MAX) &&
        !send_batches(sender, error))
        return false;
    sender->batch_topic = topic;
    if (sender->batches->len < (guint)topic->partition_count)
        g_array_set_size(sender->batches, (guint)topic->partition_count);
    Batch *batch = &g_array_index(sender->batches, Batch, partition);
    if (batch->key.data == NULL)
        g_array_append_val(sender->used_partitions, partition);
    size_t limit = MIN(topic->max_message_bytes, producer_options(sender->producer)->max_message_bytes);
    bool is_full = batch->count >= sender->batch_rows_max ||
                   batch->key.size + batch->value.size + size_alone(sender, event) > limit;
    if (is_full && !send_batch(sender, partition, error))
        return false;
    size_t size_before = batch->key.size + batch->value.size;
    batch_add(batch, event.key, event.value);
    sender->batched_bytes += batch->key.size + batch->value.size - size_before;
    return true;
}

/* Replaces the event with one that has only the row's key, and perhaps says where the whole is. */
static bool shrink(Sender *sender, void *table, const Row *row, Event *event, GError **error) {
    g_autofree char *location = NULL;
    if (sender->large->option == LARGE_CLAIM_CHECK) {
        g_auto(Batch) frame = {0};
        Event whole = framed(sender, *event, &frame);
        location = large_handling_deposit(sender->large, sender->claims, whole.key, whole.value, error);
        if (location == NULL)
            return false;
    }
    sender_drop_event(sender);
    if (!sender->encoder->codec->ops->add_key_only(sender->encoder, table, row, location, error))
        return false;
    *event = encoded_event(sender);
    return true;
}

bool sender_add_row(Sender *sender, Topic *topic, int32_t partition, void *table, const Row *row,
                    GError **error) {
    const Codec *codec = sender->encoder->codec;
    sender_drop_event(sender);
    if (!codec->ops->add_row(sender->encoder, table, row, error))
        return false;
    Event event = encoded_event(sender);
    bool may_shrink = sender->large->option != LARGE_STOPS;
    if (may_shrink && size_alone(sender, event) > topic->max_message_bytes &&
        !shrink(sender, table, row, &event, error))
        return false;
    bool has_other_way = !may_shrink && codec->ops->add_key_only != NULL;
    if (!check_size(sender, topic, event, has_other_way ? ", or set large-message-handle-option" : "", error))
        return false;
    if (is_empty(event))
        return true;
    if (is_batched(sender))
        return add_to_batch(sender, topic, partition, event, error);
    bool needs_tombstone = codec->adds_tombstones && row->header.kind == ROW_DELETE && event.key.size > 0 &&
                           event.value.size > 0;
    return send_message(sender, topic, partition, event, error) &&
           (!needs_tombstone || send_message(sender, topic, partition, (Event){.key = event.key}, error));
}

bool sender_spread(Sender *sender, Topic *topic, int32_t partition_count, GError **error) {
    Event event = encoded_event(sender);
    if (is_empty(event))
        return true;
    if (!check_size(sender, topic, event, "", error) || !send_batches(sender, error))
        return false;
    g_auto(Batch) frame = {0};
    Event message = framed(sender, event, &frame);
    for (int32_t partition = 0; partition < partition_count; partition++) {
        if (!send_message(sender, topic, partition, message, error))
            return false;
    }
    return true;
}

bool sender_flush(Sender *sender, GError **error) {
    buffer_reset(&sender->compressed, KEEP_BYTES);
    return send_batches(sender, error) && producer_await(sender->producer, &sender->tally, error);
}
