/* The routes for metrics, the diagnosis and the page. */
#include "appliance/coordinator/orders.h"
#include "appliance/coordinator/routes.h"

static void add_feed(GArray *feeds, const Changefeed *part, FeedStanding standing) {
    SightFeed feed = {
        .index = part->index,
        .definition = part->definition,
        .state = changefeed_state_name(part->state),
        .error = part->status->error,
        .status = part->status,
        .created_us = part->record->created_at_us,
        .standing = standing,
    };
    g_array_append_val(feeds, feed);
}

static void list_feeds(void *data, GArray *feeds) {
    const RouteContext *context = data;
    const Changefeeds *changefeeds = context->changefeeds;
    for (size_t i = 0; i < changefeeds_count(changefeeds); i++) {
        const Changefeed *changefeed = changefeeds_at(changefeeds, i);
        FeedStanding standing =
            context->cluster == NULL ? (FeedStanding){0} : cluster_standing(context->cluster, changefeed);
        for (size_t number = 0; number < changefeed_part_count(changefeed); number++)
            add_feed(feeds, changefeed_part(changefeed, number), standing);
    }
}

static void get_metrics(void *data, ApiRequest *request) {
    const RouteContext *context = data;
    g_autofree char *own = sight_metrics(context->sight);
    g_autofree char *shared = context->cluster == NULL ? NULL : cluster_metrics(context->cluster);
    g_autofree char *text = g_strconcat(own, shared, NULL);
    api_answer_text(request, SIGHT_METRICS_TYPE, slice_of_text(text));
}

static void get_diagnosis(void *context, ApiRequest *request) {
    const char *id = api_parameter(request, "changefeed");
    json_t *diagnosis = sight_diagnosis(((RouteContext *)context)->sight, id);
    if (diagnosis != NULL) {
        api_answer(request, HTTP_OK, diagnosis);
        return;
    }
    g_autoptr(GError) error = NULL;
    refuse_unknown_id(id, &error);
    api_fail(request, error);
}

static void get_pipeline(void *context, ApiRequest *request) {
    Sight *sight = ((RouteContext *)context)->sight;
    api_answer(request, HTTP_OK, sight_pipeline(sight, api_parameter(request, "history")));
}

static void get_page(void *context, ApiRequest *request) {
    (void)context;
    api_add_header(request, "Content-Security-Policy", sight_page_policy());
    api_answer_text(request, "text/html; charset=utf-8", slice_of_text(sight_page()));
}

void sight_routes_add(Api *api, RouteContext *context) {
    static const ApiRoute routes[] = {
        {"GET", "/", get_page, API_PUBLIC, API_AT_ONCE},
        {"GET", "/metrics", get_metrics, API_GUARDED, API_AT_ONCE},
        {"GET", "/api/v2/diagnosis", get_diagnosis, API_GUARDED, API_AT_ALL},
        {"GET", "/api/v2/pipeline", get_pipeline, API_GUARDED, API_AT_ONCE},
        {0},
    };
    context->sight = sight_new(context->process, list_feeds, context);
    api_add_routes(api, routes, context);
}
