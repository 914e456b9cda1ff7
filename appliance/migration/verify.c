/* The work goes in rounds. Each takes a pair of snapshots of the next few tables and uses it for a short
 * stretch, since a snapshot holds up DDL, and with it the writers that queue behind that. */
#include "appliance/migration/verify.h"

#include "appliance/migration/grants.h"
#include "appliance/migration/patience.h"
#include "appliance/migration/repair.h"
#include "appliance/migration/stored_feed.h"
#include "appliance/migration/verify_scope.h"
#include "appliance/migration/verify_table.h"

#define STOPPED_FEED_HINT                                                                                    \
    " If it stops at a row that differs, add safe-mode=true to --sink-uri until the repair is done."

#define FILTERED_PARENT_OBSTACLE                                                                             \
    "an event filter drops changes to a parent that would have cascaded here; take that filter out first"

enum {
    ROUND_MS = 1000,
    ROUND_TABLES_MAX = 32,
};

typedef struct {
    const VerifyOptions *options;
    VerifyTurn *turn;
    SnapshotPair snapshots;
    Db *writer;
    VerifyScope scope;
    guint next;        /* The table that `progress` is about. */
    guint round_width; /* Grows while tables are small and nothing is in the way. */
    TableProgress progress;
} Verification;

static bool connect_all(Verification *verification, GError **error) {
    if (!snapshot_pair_connect(&verification->snapshots, error))
        return false;
    if (!verification->options->repairs || verification->writer != NULL)
        return true;
    verification->writer = repair_connect(verification->snapshots.endpoints->target, error);
    return verification->writer != NULL;
}

static void disconnect_all(Verification *verification) {
    g_clear_pointer(&verification->writer, db_close);
    snapshot_pair_disconnect(&verification->snapshots);
}

/* A server hides in silence the databases that an account may not read. */
static bool require_privileges(Db *db, const char *privileges, const char *purpose, GError **error) {
    g_autoptr(Grants) grants = grants_read(db, error);
    return grants != NULL && grants_require(grants, db, privileges, purpose, error);
}

/* On MySQL a snapshot may have to read the binlog. Without TRIGGER it hides the triggers that would fire. */
static bool require_all_privileges(Verification *verification, GError **error) {
    SnapshotPair *snapshots = &verification->snapshots;
    const VerifyOptions *options = verification->options;
    Db *source = snapshots->source;
    if (options->tables == NULL && !require_privileges(source, "SELECT, LOCK TABLES, REPLICATION CLIENT",
                                                       "to verify every table", error))
        return false;
    if (!source->is_mariadb &&
        !require_privileges(source, "REPLICATION SLAVE", "to verify under load", error))
        return false;
    return !options->repairs || require_privileges(snapshots->target, "TRIGGER",
                                                   "to see the triggers that a repair would fire", error);
}

/* Addresses can differ for one server, but a lock is on one. */
static bool require_two_servers(SnapshotPair *snapshots, GError **error) {
    g_autofree char *random = g_uuid_string_random();
    if (!db_runf(snapshots->source, error, "DO GET_LOCK('ringfeed-%s', 0)", random))
        return false;
    g_autofree char *holder =
        db_value(snapshots->target, error, "SELECT IS_USED_LOCK('ringfeed-%s')", random);
    if (holder == NULL)
        return false;
    return holder[0] == '\0' ||
           fail(error, "%s is the source itself, so it would equal it\nhint: Give --sink-uri another server.",
                snapshots->target->address->label);
}

/* Rows from beyond a stopped changefeed's checkpoint would be applied a second time when it starts again. */
static bool require_repair_is_safe(Verification *verification, GError **error) {
    SnapshotPair *snapshots = &verification->snapshots;
    const char *changefeed_id = snapshots->endpoints->changefeed_id;
    if (!verification->options->repairs)
        return true;
    if (!stored_feed_require_no_cutover(verification->writer, changefeed_id, error))
        return false;
    if (snapshots->endpoints->has_appliance)
        return true;
    g_auto(StoredFeed) feed = {0};
    bool is_safe = stored_feed_read(verification->writer, changefeed_id, &feed, error) &&
                   (feed.checkpoint == NULL
                        ? stored_feed_require_none(verification->writer, changefeed_id, error)
                        : stored_feed_require_caught_up(&feed, snapshots->guard, STOPPED_FEED_HINT, error));
    if (!is_safe)
        g_prefix_error(error, "cannot repair without the appliance: ");
    return is_safe;
}

static const char *source_id_of(const Verification *verification) {
    const Endpoints *endpoints = verification->snapshots.endpoints;
    return endpoints_have_fellows(endpoints) ? endpoints->leg->source_id : NULL;
}

static void report_excused(const Verification *verification) {
    const GPtrArray *spans = verification->scope.excused;
    for (guint i = 0; i < spans->len; i++) {
        g_autofree char *target =
            table_rules_route_span(verification->snapshots.endpoints->tables, spans->pdata[i]);
        TableVerdict verdict = {.span = spans->pdata[i],
                                .target_span = target,
                                .source_id = source_id_of(verification),
                                .excuse = FILTERED_TABLE_EXCUSE};
        verification->options->on_verdict(verification->options->context, &verdict);
    }
}

static bool prepare(Verification *verification, GError **error) {
    SnapshotPair *snapshots = &verification->snapshots;
    const VerifyOptions *options = verification->options;
    if (!connect_all(verification, error) || !require_two_servers(snapshots, error) ||
        !require_repair_is_safe(verification, error) || !require_all_privileges(verification, error))
        return false;
    if (stored_feed_is_cut_over(snapshots->target, snapshots->endpoints->changefeed_id))
        options->on_cutover(options->context);
    /* During a copy, or a lag, the listings would not be of the same tables. */
    g_autoptr(FeedHold) hold = NULL;
    if (snapshots->endpoints->has_appliance) {
        hold = feed_hold_take(snapshots->endpoints, error);
        if (hold == NULL || !feed_hold_catch_up(hold, snapshots->source, error))
            return false;
    }
    if (!verify_scope_read(snapshots->endpoints, snapshots->source, snapshots->target, options->tables,
                           verification->turn, &verification->scope, error))
        return false;
    report_excused(verification);
    return true;
}

/* A table without transactions stays locked for its round, so it has one to itself. */
static guint tables_in_round(const Verification *verification) {
    guint transactional_count = verification->scope.transactional_count;
    if (verification->next >= transactional_count)
        return 1;
    return MIN(verification->round_width, transactional_count - verification->next);
}

static void finish_table(Verification *verification) {
    const VerifyOptions *options = verification->options;
    verification->progress.verdict.source_id = source_id_of(verification);
    options->on_verdict(options->context, &verification->progress.verdict);
    table_progress_reset(&verification->progress);
    verification->next++;
}

static bool explain_table_error(Verification *verification, GError **error) {
    SnapshotPair *snapshots = &verification->snapshots;
    if (db_errno(snapshots->source) == ERROR_DEFINITION_CHANGED ||
        db_errno(snapshots->target) == ERROR_DEFINITION_CHANGED)
        (*error)->code = RF_ERROR_LOCKED;
    g_prefix_error(error, "could not verify %s: ", verification->progress.verdict.span);
    return false;
}

static bool use_snapshots(Verification *verification, guint end, GError **error) {
    TableProgress *progress = &verification->progress;
    int64_t until_ms = monotonic_ms() + ROUND_MS;
    do {
        progress->verdict.span = verification->scope.spans->pdata[verification->next];
        if (g_hash_table_contains(verification->scope.below_filters, progress->verdict.span))
            progress->verdict.repair_obstacle = FILTERED_PARENT_OBSTACLE;
        if (!verify_table(&verification->snapshots, verification->writer, verification->options, until_ms,
                          progress, error))
            return explain_table_error(verification, error);
        if (!progress->is_done)
            break;
        finish_table(verification);
    } while (verification->next < end && monotonic_ms() < until_ms);
    return true;
}

static bool run_round(Verification *verification, GError **error) {
    guint first = verification->next;
    guint count = tables_in_round(verification);
    char **spans = (char **)verification->scope.spans->pdata + first;
    bool is_run = connect_all(verification, error) &&
                  snapshot_pair_begin(&verification->snapshots, spans, count,
                                      verification->progress.wants_hold, error) &&
                  require_repair_is_safe(verification, error) &&
                  use_snapshots(verification, first + count, error) &&
                  snapshot_pair_end(&verification->snapshots, error);
    verification->round_width = is_run ? CLAMP(2 * (verification->next - first), 1, ROUND_TABLES_MAX) : 1;
    return is_run;
}

static bool is_finished(const Verification *verification) {
    return verification->scope.spans != NULL && verification->next == verification->scope.spans->len;
}

static bool run_rounds(Verification *verification, GError **error) {
    Patience patience = {.limit_ms = verification->options->timeout_ms};
    while (!is_finished(verification)) {
        bool is_prepared = verification->scope.spans != NULL;
        if (is_prepared ? run_round(verification, error) : prepare(verification, error)) {
            patience_note_headway(&patience);
            continue;
        }
        disconnect_all(verification);
        if (!patience_allows_retry(&patience, error))
            return false;
    }
    return true;
}

/* A server that does not answer at first is more likely a wrong URI than an outage. */
bool verify_source(const Endpoints *endpoints, const VerifyOptions *options, VerifyTurn *turn,
                   GError **error) {
    Verification verification = {
        .options = options, .turn = turn, .snapshots = {.endpoints = endpoints}, .round_width = 1};
    bool has_finished = connect_all(&verification, error) && run_rounds(&verification, error);
    disconnect_all(&verification);
    table_progress_reset(&verification.progress);
    verify_scope_clear(&verification.scope);
    return has_finished;
}
