#pragma once

#include "proto/error.h"

#include <librdkafka/rdkafka.h>

/* What librdkafka or a broker said, as an error with its remedy. `detail` may be NULL. A fault of the
 * connection or the login is RF_ERROR_PASSING, since an outage can look the same. */
GError *kafka_fault(rd_kafka_resp_err_t code, const char *detail, const char *format, ...)
    G_GNUC_PRINTF(3, 4);
