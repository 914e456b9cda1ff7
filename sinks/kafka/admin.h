/* Questions and orders to the cluster about one topic. Each blocks, but not long after the producer has
 * ended. */
#pragma once

#include "sinks/kafka/producer.h"

/* *count is 0 if the cluster has no such topic. Sets the topic's live_broker. */
bool admin_count_partitions(Producer *producer, Topic *topic, int32_t *count, GError **error);
/* Succeeds too if somebody else was first. */
bool admin_create_topic(Producer *producer, const Topic *topic, GError **error);
/* Leaves *bytes alone if the cluster does not tell. */
bool admin_read_message_limit(Producer *producer, const Topic *topic, size_t *bytes, GError **error);
