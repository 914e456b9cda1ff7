#include "sinks/kafka/client.h"

#include <sys/socket.h>

enum {
    CAUSE_BYTES = 512
};

/* Without lingering, the kernel drops what a closed or killed producer left unsent. It could otherwise
 * deliver old values, after an outage of the network, behind the newer ones of the next run. */
static int open_socket(int domain, int type, int protocol, void *data) {
    (void)data;
    int descriptor = socket(domain, type | SOCK_CLOEXEC, protocol);
    if (descriptor >= 0)
        setsockopt(descriptor, SOL_SOCKET, SO_LINGER, &(struct linger){.l_onoff = 1}, sizeof(struct linger));
    return descriptor;
}

/* What matters also comes as an error event. */
static void drop_log_line(const rd_kafka_t *client, int level, const char *facility, const char *line) {
    (void)client;
    (void)level;
    (void)facility;
    (void)line;
}

static bool set_properties(rd_kafka_conf_t *settings, GHashTable *properties, char *cause) {
    GHashTableIter all;
    void *name = NULL;
    void *value = NULL;
    g_hash_table_iter_init(&all, properties);
    while (g_hash_table_iter_next(&all, &name, &value)) {
        if (rd_kafka_conf_set(settings, name, value, cause, CAUSE_BYTES) != RD_KAFKA_CONF_OK)
            return false;
    }
    return true;
}

rd_kafka_t *kafka_client_new(rd_kafka_conf_t *settings, const KafkaOptions *options, GError **error) {
    rd_kafka_conf_set_socket_cb(settings, open_socket);
    rd_kafka_conf_set_log_cb(settings, drop_log_line);
    char cause[CAUSE_BYTES] = "";
    rd_kafka_t *client = NULL;
    if (set_properties(settings, options->properties, cause))
        client = rd_kafka_new(RD_KAFKA_PRODUCER, settings, cause, sizeof cause);
    if (client == NULL) {
        rd_kafka_conf_destroy(settings);
        fail(error,
             "could not set up the Kafka client: %s\nhint: Check the sink's parameters, and that this user "
             "can "
             "read any ca, cert and key as PEM.",
             cause);
    }
    return client;
}

void kafka_client_renew_token(rd_kafka_t *client, const KafkaOptions *options) {
    g_autoptr(GError) error = NULL;
    int64_t lifetime_s = 0;
    g_autofree char *token = oauth_fetch_token(options->oauth, options->dial_timeout_ms, &lifetime_s, &error);
    int64_t end_ms = g_get_real_time() / 1000 + lifetime_s * 1000;
    char cause[CAUSE_BYTES] = "";
    if (token == NULL)
        rd_kafka_oauthbearer_set_token_failure(client, error->message);
    else if (rd_kafka_oauthbearer_set_token(client, token, end_ms, "ringfeed", NULL, 0, cause,
                                            sizeof cause) != 0)
        rd_kafka_oauthbearer_set_token_failure(client, "the OAuth server's token is malformed");
}
