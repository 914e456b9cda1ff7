/* Turns one session's events into Kafka's messages: compressed, batched, and within their topic's limit. */
#pragma once

#include "sinks/kafka/large_message.h"
#include "sinks/kafka/producer.h"

typedef struct Sender Sender;

/* It borrows all that it is given. */
Sender *sender_new(Producer *producer, const LargeHandling *large, unsigned batch_rows_max, Encoder *encoder);
void sender_free(Sender *sender);

/* `table` is what the codec has prepared. */
bool sender_add_row(Sender *sender, Topic *topic, int32_t partition, void *table, const Row *row,
                    GError **error);
/* Sends the event that the encoder holds, if any, to the topic's first partitions, and leaves it there. */
bool sender_spread(Sender *sender, Topic *topic, int32_t partition_count, GError **error);
/* Empties the encoder. */
void sender_drop_event(Sender *sender);
/* Returns once all is acknowledged. */
bool sender_flush(Sender *sender, GError **error);
