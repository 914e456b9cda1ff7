#include "appliance/coordinator/relay.h"

enum {
    ANSWER_LIMIT_MS = 40000
};

typedef struct {
    ApiRequest *request;
    int64_t gives_up_ms;
} Waiting;

struct Relay {
    Process *process;
    GHashTable *waiting; /* By number. */
    uint64_t last_number;
};

Relay *relay_new(Process *process) {
    Relay *relay = g_new0(Relay, 1);
    relay->process = process;
    relay->waiting = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return relay;
}

uint64_t relay_add(Relay *relay, ApiRequest *request) {
    relay->last_number = MAX(relay->last_number + 1, (uint64_t)g_get_monotonic_time());
    Waiting waiting = {request, process_now_ms(relay->process) + ANSWER_LIMIT_MS};
    g_hash_table_insert(relay->waiting, GSIZE_TO_POINTER(relay->last_number),
                        g_memdup2(&waiting, sizeof waiting));
    return relay->last_number;
}

ApiRequest *relay_take(Relay *relay, uint64_t number) {
    const Waiting *waiting = g_hash_table_lookup(relay->waiting, GSIZE_TO_POINTER(number));
    ApiRequest *request = waiting == NULL ? NULL : waiting->request;
    g_hash_table_remove(relay->waiting, GSIZE_TO_POINTER(number));
    return request;
}

static gboolean refuse_if_overdue(void *number, void *value, void *now_ms) {
    (void)number;
    const Waiting *waiting = value;
    if (*(const int64_t *)now_ms < waiting->gives_up_ms)
        return false;
    api_refuse(waiting->request, API_UNAVAILABLE, "the collector did not answer");
    return true;
}

void relay_expire(Relay *relay, int64_t now_ms) {
    g_hash_table_foreach_remove(relay->waiting, refuse_if_overdue, &now_ms);
}
