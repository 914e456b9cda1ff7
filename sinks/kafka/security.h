#pragma once

#include "sinks/kafka/options.h"

/* Takes the parameters for TLS and SASL. `wants_tls` is what the scheme says. */
bool kafka_security_read(KafkaOptions *options, bool wants_tls, Parameters *parameters, GError **error);
