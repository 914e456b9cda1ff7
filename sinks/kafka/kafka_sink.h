/* kafka:// sends each change as a message. A write, a DDL and a watermark each return only once Kafka has
 * acknowledged them, so the collector's order among them holds in every partition. */
#pragma once

#include "sinks/sink.h"

Sink *kafka_sink_open(const Pb__Changefeed *definition, const char *data_dir, GError **error);
/* Logs in and looks at the URI's topic, and changes nothing. It blocks. */
bool kafka_sink_probe(const Pb__Changefeed *definition, const char *data_dir, GError **error);
