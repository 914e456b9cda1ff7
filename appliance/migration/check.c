#include "appliance/migration/check_private.h"
#include "appliance/migration/stored_feed.h"
#include "proto/place.h"
#include "sinks/checkpoint_file.h"
#include "sinks/redo/settings.h"

/* MariaDB opens every table to answer from its catalog. */
enum {
    CATALOG_LIMIT_AT_START_MS = 250
};

/* At the start an outage is left to the appliance, which knows when to wait for a server. */
static void open_server(Check *check, CheckedServer *server, const DbAddress *address, const char *subject) {
    g_autoptr(GError) error = NULL;
    if (checked_server_open(server, address, &error))
        findings_add(check->findings, FINDING_OK, subject, "%s:%u as %s%s", address->host, address->port,
                     grants_account(server->grants), address->tls == TLS_DISABLED ? "" : ", over TLS");
    else if (check->depth == CHECK_IN_FULL || !error_is(error, RF_ERROR_PASSING))
        findings_add(check->findings, FINDING_FAILURE, subject, "%s", error->message);
}

static bool read_stored_feed(const Check *check, StoredFeed *feed) {
    const Endpoints *endpoints = check->endpoints;
    if (endpoints->target == NULL) {
        g_autofree char *path = checkpoint_file_path(endpoints->data_dir, endpoints->changefeed_id);
        return checkpoint_file_read(path, &feed->checkpoint, NULL);
    }
    g_autoptr(GError) error = NULL;
    if (check->target.db == NULL)
        return false;
    /* A refusal to read it is reported as a missing privilege. */
    return stored_feed_read(check->target.db, endpoints->changefeed_id, feed, &error) ||
           error_is(error, RF_ERROR_FATAL);
}

static void find_out_start(Check *check, bool wants_copy) {
    g_auto(StoredFeed) feed = {0};
    bool is_known = read_stored_feed(check, &feed);
    check->may_resume = feed.checkpoint != NULL || (!is_known && check->depth == CHECK_AT_START);
    check->will_copy = check->may_resume ? feed.is_copying : wants_copy;
    if (check->endpoints->cluster_uri != NULL)
        check_cluster(check, feed.checkpoint);
    g_autofree char *place = feed.checkpoint == NULL ? NULL : place_of_mark(feed.checkpoint);
    if (place != NULL)
        findings_add(check->findings, FINDING_OK, "checkpoint", "changefeed %s goes on from %s%s",
                     check->endpoints->changefeed_id, place,
                     feed.is_copying ? ", with its copy unfinished" : "");
}

static void limit_query_time(Db *db) {
    if (db != NULL && db->is_mariadb)
        db_runf(db, NULL, "SET max_statement_time = %d / 1000", CATALOG_LIMIT_AT_START_MS);
    else if (db != NULL)
        db_runf(db, NULL, "SET max_execution_time = %d", CATALOG_LIMIT_AT_START_MS);
}

/* At the start, a check that could not finish refuses nothing: the appliance has guards of its own. */
static void run_step(Check *check, const char *subject, bool (*step)(Check *check, GError **error)) {
    g_autoptr(GError) error = NULL;
    if (!step(check, &error) && check->depth == CHECK_IN_FULL)
        findings_add(check->findings, FINDING_FAILURE, subject, "%s", error->message);
}

static void check_catalogs(Check *check) {
    if (check->depth == CHECK_AT_START) {
        limit_query_time(check->source.db);
        limit_query_time(check->target.db);
    }
    if (check->source.db != NULL)
        run_step(check, "configuration", check_config);
    if (check->source.db != NULL && check->target.db != NULL)
        run_step(check, "target tables", check_target_tables);
    if (check->source.db != NULL && check->target.db != NULL)
        run_step(check, "column positions", check_column_positions);
    bool has_warned_before = check->depth == CHECK_AT_START && check->may_resume;
    if (check->source.db != NULL && check->endpoints->target != NULL && !has_warned_before)
        run_step(check, "keyless tables", check_keyless_tables);
}

static void check_servers(Check *check) {
    if (check->source.db != NULL)
        check_source(check);
    if (check->source.db != NULL && check->target.db != NULL) {
        run_step(check, "two servers", check_servers_differ);
        check_servers_agree(check);
    }
    if (check->target.db != NULL)
        check_target(check);
    check_catalogs(check);
}

static bool check_redo_log(Check *check, GError **error) {
    g_autofree char *location = redo_probe(check->endpoints->config, check->endpoints->changefeed_id, error);
    if (location != NULL)
        findings_add(check->findings, FINDING_OK, "redo log", "%s can be listed", location);
    return *error == NULL;
}

/* Once for a changefeed: with its last leg. */
static void check_host(Check *check) {
    const Pb__Leg *leg = check->endpoints->leg;
    if (leg != NULL && !g_str_equal(leg->source_id, leg->source_ids[leg->n_source_ids - 1]))
        return;
    check_disk(check);
    if (check->depth == CHECK_IN_FULL)
        check_hugepages(check);
}

Findings *check_migration(const Endpoints *endpoints, bool wants_copy, CheckDepth depth) {
    Check check = {.endpoints = endpoints, .depth = depth, .findings = findings_new()};
    if (endpoints->source != NULL)
        open_server(&check, &check.source, endpoints->source, "source");
    if (endpoints->target != NULL)
        open_server(&check, &check.target, endpoints->target, "target");
    find_out_start(&check, wants_copy);
    check_servers(&check);
    checked_server_close(&check.source);
    checked_server_close(&check.target);
    if (depth == CHECK_IN_FULL)
        run_step(&check, "redo log", check_redo_log);
    check_host(&check);
    return check.findings;
}
