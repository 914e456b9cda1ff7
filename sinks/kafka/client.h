/* Sets up librdkafka's handle. */
#pragma once

#include "sinks/kafka/options.h"

#include <librdkafka/rdkafka.h>

/* Takes over `settings`, and adds the options to them. */
rd_kafka_t *kafka_client_new(rd_kafka_conf_t *settings, const KafkaOptions *options, GError **error);
/* Blocks. A failure comes back as an error event of the client's. */
void kafka_client_renew_token(rd_kafka_t *client, const KafkaOptions *options);
