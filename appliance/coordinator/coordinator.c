/* The coordinator role: hands the changefeeds to the collector, answers the API, and ends the appliance when
 * they have finished or one has failed. Data keeps flowing while it is down. */
#include "appliance/coordinator/api.h"
#include "appliance/coordinator/copy_progress.h"
#include "appliance/coordinator/status_json.h"
#include "appliance/runtime/roles.h"

#include <inttypes.h>

enum {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAVAILABLE = 503,
    ANSWER_LIMIT_MS = 40000,
};

typedef struct {
    ApiRequest *request;
    int64_t gives_up_ms;
} Waiting;

typedef struct {
    Process *process;
    Api *api;
    Pb__Status *statuses[LEDGER_FEEDS_MAX];
    CopyProgress progress;
    GHashTable *waiting; /* Requests that the collector is to answer, by number. */
    uint64_t last_request;
    bool has_ended;
} Coordinator;

static void get_status(void *context, ApiRequest *request) {
    Coordinator *coordinator = context;
    api_answer(request, HTTP_OK, status_json(coordinator->process, coordinator->statuses));
}

/* For commands that reach the servers themselves. The URIs hold passwords. */
static void get_definition(void *context, ApiRequest *request) {
    const Pb__Changefeed *changefeed = process_settings(((Coordinator *)context)->process)->changefeeds[0];
    api_answer(request, HTTP_OK,
               json_pack("{ss so so}", "id", changefeed->id, "source_uri", json_text(changefeed->source_uri),
                         "sink_uri", json_text(changefeed->sink_uri)));
}

static void post_sync_point(void *context, ApiRequest *request) {
    Coordinator *coordinator = context;
    g_autofree char *step_name = g_ascii_strup(api_parameter(request, "step"), -1);
    const ProtobufCEnumValue *step =
        protobuf_c_enum_descriptor_get_value_by_name(&pb__sync_point__step__descriptor, step_name);
    if (step == NULL) {
        api_refuse(request, HTTP_BAD_REQUEST, "step must be hold, reach, renew or release");
        return;
    }
    if (!process_link_is_open(coordinator->process, ROLE_COLLECTOR)) {
        api_refuse(request, HTTP_UNAVAILABLE, "the collector is restarting");
        return;
    }
    Pb__SyncPoint sync_point = PB__SYNC_POINT__INIT;
    sync_point.step = step->value;
    sync_point.request = coordinator->last_request =
        MAX(coordinator->last_request + 1, (uint64_t)g_get_monotonic_time());
    sync_point.hold = g_ascii_strtoull(api_parameter(request, "hold"), NULL, 10);
    sync_point.file = (char *)api_parameter(request, "file");
    sync_point.offset = g_ascii_strtoull(api_parameter(request, "offset"), NULL, 10);
    Waiting waiting = {request, process_now_ms(coordinator->process) + ANSWER_LIMIT_MS};
    g_hash_table_insert(coordinator->waiting, GSIZE_TO_POINTER(sync_point.request),
                        g_memdup2(&waiting, sizeof waiting));
    process_send(coordinator->process, ROLE_COLLECTOR, CONTROL(0, SYNC_POINT, sync_point, &sync_point));
}

static void on_sync_point(Coordinator *coordinator, const Pb__SyncPoint *answer) {
    const Waiting *waiting = g_hash_table_lookup(coordinator->waiting, GSIZE_TO_POINTER(answer->request));
    if (waiting != NULL && answer->problem != NULL)
        api_refuse(waiting->request, HTTP_UNAVAILABLE, answer->problem->message);
    else if (waiting != NULL)
        api_answer(waiting->request, HTTP_OK,
                   json_pack("{sI so sI}", "hold", (json_int_t)answer->hold, "file", json_text(answer->file),
                             "offset", (json_int_t)answer->offset));
    g_hash_table_remove(coordinator->waiting, GSIZE_TO_POINTER(answer->request));
}

static gboolean refuse_if_overdue(void *number, void *value, void *now_ms) {
    (void)number;
    const Waiting *waiting = value;
    if (*(const int64_t *)now_ms < waiting->gives_up_ms)
        return false;
    api_refuse(waiting->request, HTTP_UNAVAILABLE, "the collector did not answer");
    return true;
}

static void end_if_over(Coordinator *coordinator, const Pb__Changefeed *changefeed,
                        const Pb__Status *status) {
    if (coordinator->has_ended || status->state < PB__STATUS__STATE__FAILED)
        return;
    coordinator->has_ended = true;
    if (status->state == PB__STATUS__STATE__FINISHED) {
        g_message("changefeed %s has caught up, at %s:%" PRIu64, changefeed->id, status->checkpoint->file,
                  status->checkpoint->offset);
        process_end_appliance(coordinator->process, EXIT_SUCCESS, "");
        return;
    }
    g_autofree char *last_words = g_strdup_printf("changefeed %s failed: %s", changefeed->id, status->error);
    process_end_appliance(coordinator->process, EXIT_FAILURE, last_words);
}

static void on_status(Coordinator *coordinator, uint32_t index, const Pb__Status *status) {
    message_replace(&coordinator->statuses[index], status);
    if (status->state == PB__STATUS__STATE__NORMAL || status->state == PB__STATUS__STATE__FINISHED)
        copy_progress_show(&coordinator->progress, status->copy, process_now_ms(coordinator->process));
    end_if_over(coordinator, process_settings(coordinator->process)->changefeeds[index], status);
}

static void on_message(void *role, const Pb__Control *control, Slice body) {
    (void)body;
    if (control->message_case == PB__CONTROL__MESSAGE_STATUS)
        on_status(role, control->feed, control->status);
    else if (control->message_case == PB__CONTROL__MESSAGE_SYNC_POINT)
        on_sync_point(role, control->sync_point);
}

static void on_link(void *role, Role peer) {
    Coordinator *coordinator = role;
    const Pb__Settings *settings = process_settings(coordinator->process);
    if (peer != ROLE_COLLECTOR)
        return;
    g_hash_table_foreach_remove(coordinator->waiting, refuse_if_overdue, &(int64_t){INT64_MAX});
    for (uint32_t index = 0; index < settings->n_changefeeds; index++) {
        ledger_set(&process_ledger(coordinator->process)->feeds[index].quota,
                   settings->changefeeds[index]->memory_quota);
        process_send(coordinator->process, peer, CONTROL(index, RUN, run, settings->changefeeds[index]));
    }
}

static void on_turn(void *role) {
    Coordinator *coordinator = role;
    g_hash_table_foreach_remove(coordinator->waiting, refuse_if_overdue,
                                &(int64_t){process_now_ms(coordinator->process)});
    api_run(coordinator->api);
}

void coordinator_main(Process *process) {
    static const ApiRoute routes[] = {
        {"GET", "/api/v2/appliance", get_status, false},
        {"GET", "/local/definition", get_definition, true},
        {"POST", "/local/sync_point", post_sync_point, true},
        {0},
    };
    static Coordinator coordinator;
    coordinator.process = process;
    coordinator.waiting = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    coordinator.api = api_start(process, routes, &coordinator);
    if (coordinator.api == NULL) {
        process_end_appliance(process, EXIT_FAILURE,
                              "could not start the API\nhint: Raise the limit on open files (ulimit -n).");
        return;
    }
    process_run(process, &(RoleHandlers){.on_message = on_message, .on_link = on_link, .on_turn = on_turn},
                &coordinator);
}
