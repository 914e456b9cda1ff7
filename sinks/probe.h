#pragma once

#include "proto/message.h"

/* Fails if the sink refuses the definition's address, account or topic. It blocks, and changes nothing. Only
 * Kafka is asked: a MySQL target has its own checks. */
bool sink_probe(const Pb__Changefeed *definition, const char *data_dir, GError **error);
