#include "sinks/kafka/faults.h"

#define LIMIT_HINT                                                                                           \
    "Set max-message-bytes to the topic's max.message.bytes, or let the account read the topic's settings."
#define CREATION_HINT                                                                                        \
    "Create the topic yourself, or give a partition-num and a replication-factor that the cluster allows."
#define MECHANISM_HINT "Check sasl-mechanism and the account's name and password or secret."

typedef struct {
    rd_kafka_resp_err_t code;
    RfErrorCode kind;
    const char *hint;
} Remedy;

static const Remedy remedies[] = {
    {RD_KAFKA_RESP_ERR__AUTHENTICATION, RF_ERROR_PASSING, MECHANISM_HINT},
    {RD_KAFKA_RESP_ERR__SSL, RF_ERROR_PASSING,
     "Check ca, cert and key, and that the broker's certificate has its name and its port speaks TLS."},
    {RD_KAFKA_RESP_ERR__TRANSPORT, RF_ERROR_PASSING,
     "Check the brokers' addresses, those that they advertise, and whether they need TLS or SASL."},
    {RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED, RF_ERROR_FATAL,
     "Give the account the rights Describe and Write on the topic, and Create for a new one."},
    {RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED, RF_ERROR_FATAL,
     "Give the account the right IdempotentWrite on the cluster."},
    {RD_KAFKA_RESP_ERR_TOPIC_EXCEPTION, RF_ERROR_FATAL, "Choose another name for the topic."},
    {RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE, RF_ERROR_FATAL, LIMIT_HINT},
    {RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE, RF_ERROR_FATAL, LIMIT_HINT},
    {RD_KAFKA_RESP_ERR_INVALID_RECORD, RF_ERROR_FATAL,
     "A compacted topic takes only messages that have a key: set its cleanup.policy to delete."},
    {RD_KAFKA_RESP_ERR_UNSUPPORTED_COMPRESSION_TYPE, RF_ERROR_FATAL, "Choose another compression."},
    {RD_KAFKA_RESP_ERR_INVALID_PARTITIONS, RF_ERROR_FATAL, CREATION_HINT},
    {RD_KAFKA_RESP_ERR_POLICY_VIOLATION, RF_ERROR_FATAL, CREATION_HINT},
    {RD_KAFKA_RESP_ERR__UNSUPPORTED_FEATURE, RF_ERROR_FATAL,
     "Create the topic yourself, and use Kafka 0.11 or later."},
    /* Brokers that are down do not count as replicas. */
    {RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR, RF_ERROR_PASSING, CREATION_HINT},
};

static Remedy remedy_for(rd_kafka_resp_err_t code) {
    for (size_t i = 0; i < G_N_ELEMENTS(remedies); i++) {
        if (remedies[i].code == code)
            return remedies[i];
    }
    return (Remedy){code, RF_ERROR_PASSING,
                    "Check that the brokers are up and have room on disk, and that the topic has its "
                    "min.insync.replicas."};
}

GError *kafka_fault(rd_kafka_resp_err_t code, const char *detail, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *cause = g_utf8_make_valid(detail != NULL ? detail : rd_kafka_err2str(code), -1);
    Remedy remedy = remedy_for(code);
    return g_error_new(RF_ERROR, (int)remedy.kind, "%s: %s\nhint: %s", what, g_strdelimit(cause, "\r\n", ' '),
                       remedy.hint);
}
