#include "sinks/mysql/mysql_sink.h"

#include "proto/duty.h"
#include "sinks/mysql/ddl.h"
#include "sinks/mysql/meta.h"
#include "sinks/mysql/meta_lanes.h"
#include "sinks/mysql/shards.h"
#include "sinks/mysql/write.h"
#include "sinks/mysql/write_lanes.h"

#define WITNESS_PREFIX "ringfeed-"

enum {
    DEFAULT_WORKERS = 16,
    WORKERS_MAX = 1024,
    DEFAULT_LANES = 4,
};

static void *session_connect(Sink *sink, GError **error) {
    return session_open((MysqlSink *)sink, error);
}

static bool load(void *session, SinkState *state, GError **error) {
    return meta_load(session, state, error) &&
           (state->checkpoint == NULL || meta_lanes_load(session, state, error));
}

static bool save(void *session, const SinkCheckpoint *checkpoint, GError **error) {
    lane_sessions_close_unused(((Session *)session)->sink->lane_sessions);
    return meta_save(session, checkpoint, error);
}

static bool session_ping(void *session, GError **error) {
    lane_sessions_close_unused(((Session *)session)->sink->lane_sessions);
    return db_runf(((Session *)session)->db, error, "DO 0");
}

/* Their effects are in the binlog, and would happen twice. `ringfeed cutover` creates them. */
static bool wants_ddl(const Pb__Ddl *ddl) {
    return ddl->kind != PB__DDL__KIND__TRIGGER && ddl->kind != PB__DDL__KIND__EVENT;
}

static void sink_free(Sink *base) {
    MysqlSink *sink = (MysqlSink *)base;
    lane_sessions_free(sink->lane_sessions);
    lane_ledger_free(sink->lane_ledger);
    db_address_unref(sink->address);
    g_free(sink->changefeed);
    g_free(sink->witness_lock);
    message_free(sink->duty);
    g_free(sink);
}

static const SinkOps ops = {
    .connect = session_connect,
    .disconnect = session_close,
    .load = load,
    .begin = meta_begin,
    .save = save,
    .adopt = meta_adopt,
    .forget = meta_forget,
    .list_tables = ddl_list_tables,
    .ping = session_ping,
    .record_sync_point = meta_record_sync_point,
    .write = write_windows,
    .wants_ddl = wants_ddl,
    .run_ddl = ddl_run,
    .shards = &mysql_shard_ops,
    .free = sink_free,
};

DbAddress *mysql_sink_address(const char *uri, GError **error) {
    static const char *const parameters[] = {"worker-count", "safe-mode",  "transaction-atomicity",
                                             "compact",      "lane-count", "binlog-statement",
                                             "load-data",    NULL};
    return db_address_parse(uri, DB_TARGET, parameters, error);
}

static bool read_switch(const DbAddress *address, const char *name, bool *value, GError **error) {
    static const char *const booleans[] = {"false", "true", NULL};
    unsigned choice = *value;
    bool is_read = db_address_choice(address, name, booleans, &choice, error);
    *value = choice;
    return is_read;
}

static bool read_parameters(MysqlSink *sink, GError **error) {
    static const char *const atomicities[] = {"none", "table", "global", NULL};
    const DbAddress *address = sink->address;
    unsigned atomicity = ATOMICITY_NONE;
    bool is_read = db_address_number(address, "worker-count", WORKERS_MAX, &sink->sink.worker_count, error) &&
                   db_address_number(address, "lane-count", LANES_MAX, &sink->lane_count, error) &&
                   db_address_choice(address, "transaction-atomicity", atomicities, &atomicity, error) &&
                   read_switch(address, "safe-mode", &sink->safe_mode, error) &&
                   read_switch(address, "compact", &sink->compacts, error) &&
                   read_switch(address, "binlog-statement", &sink->uses_binlog, error) &&
                   read_switch(address, "load-data", &sink->uses_load_data, error);
    sink->sink.atomicity = atomicity;
    sink->lane_count = MIN(sink->lane_count, sink->sink.worker_count);
    return is_read;
}

/* The fence has come from another appliance, and goes into SQL. */
static bool join_maintainer(MysqlSink *sink, GError **error) {
    Slice fence = slice_of_field(sink->duty->fence);
    g_free(sink->witness_lock);
    sink->witness_lock = g_strndup(fence.size == 0 ? "" : (const char *)fence.data, fence.size);
    atomic_store(&sink->has_witness, true);
    return (g_str_has_prefix(sink->witness_lock, WITNESS_PREFIX) &&
            g_uuid_string_is_valid(sink->witness_lock + strlen(WITNESS_PREFIX))) ||
           fail_as(
               error, RF_ERROR_PASSING,
               "the changefeed's maintainer has sent a fence that this appliance cannot read\nhint: Run the "
               "same release of ringfeed on both.");
}

static bool take_duty(MysqlSink *sink, const Pb__Changefeed *definition, GError **error) {
    if (definition->duty == NULL)
        return true;
    sink->duty = message_copy(definition->duty);
    sink->revision = definition->revision;
    if (duty_is_deputy(sink->duty) && !join_maintainer(sink, error))
        return false;
    sink->sink.fence = slice_of_text(sink->witness_lock);
    sink->sink.is_fenced = true;
    return true;
}

Sink *mysql_sink_open(const Pb__Changefeed *definition, GError **error) {
    DbAddress *address = mysql_sink_address(definition->sink_uri, error);
    if (address == NULL)
        return NULL;
    g_autofree char *random = g_uuid_string_random();
    MysqlSink *sink = g_new(MysqlSink, 1);
    *sink = (MysqlSink){
        .sink = {.ops = &ops, .worker_count = DEFAULT_WORKERS},
        .address = address,
        .changefeed = meta_changefeed_literal(definition->id),
        .compacts = true,
        .uses_binlog = true,
        .uses_load_data = true,
        .lane_count = DEFAULT_LANES,
        .witness_lock = g_strconcat(WITNESS_PREFIX, random, NULL),
        .lane_ledger = lane_ledger_new(),
        .lane_sessions = lane_sessions_new(),
    };
    if (read_parameters(sink, error) && take_duty(sink, definition, error))
        return &sink->sink;
    sink_free(&sink->sink);
    return NULL;
}
