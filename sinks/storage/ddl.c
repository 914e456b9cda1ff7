/* Turns DDL into schema files, after the rows that precede it. */
#include "proto/event_kinds.h"
#include "proto/span.h"
#include "sinks/codec/ddl_action_number.h"
#include "sinks/codec/ddl_events.h"
#include "sinks/storage/layout.h"
#include "sinks/storage/session.h"
#include "sinks/storage/versions.h"

typedef struct {
    StorageSession *session;
    uint64_t planned_version; /* 0 for a statement from the binlog. */
    GError *error;
} DdlWriter;

/* Readers run what they find, and the effects of these two are in the rows already. */
bool storage_wants_ddl(const Pb__Ddl *ddl) {
    return ddl->kind != PB__DDL__KIND__TRIGGER && ddl->kind != PB__DDL__KIND__EVENT;
}

static bool flush_table(const StorageSession *session, const char *database, const char *table,
                        GError **error) {
    g_autofree char *folder = layout_folder(database, table);
    return outbox_flush(session->outbox, folder, error);
}

static bool flush_named(const StorageSession *session, const Pb__Ddl *ddl, GError **error) {
    if (ddl->kind == PB__DDL__KIND__UNKNOWN || ddl->kind == PB__DDL__KIND__DROP_DATABASE)
        return outbox_flush(session->outbox, NULL, error);
    for (size_t i = 0; i < ddl->n_names; i++) {
        if (!flush_table(session, ddl->names[i]->database, ddl->names[i]->table, error))
            return false;
    }
    return true;
}

static void make_moves(const StorageSession *session, const GArray *moves) {
    for (guint i = 0; i < moves->len; i++) {
        const ProgressMove *move = &g_array_index(moves, ProgressMove, i);
        g_autofree char *database = NULL;
        g_autofree char *table = NULL;
        if (!span_split(move->table->target, &database, &table))
            continue;
        g_autofree char *folder = layout_folder(database, table);
        outbox_add_progress(session->outbox, folder, move->table->span, &move->to);
    }
}

/* The other table gets a version without a statement, so that its later rows sort after the exchange. */
static bool mark_exchanged(ObjectStore *store, const Pb__Ddl *ddl, uint64_t version, GError **error) {
    for (size_t i = 0; (ddl->events & EVENT_BIT(EVENT_EXCHANGE_PARTITION)) != 0 && i < ddl->n_names; i++) {
        const Pb__DdlName *name = ddl->names[i];
        SchemaFile file = {name->database, name->table, .version = version};
        if (i > 0 && !versions_add_ddl(store, file, error))
            return false;
    }
    return true;
}

/* TiCDC's consumer takes a rename's text for a RENAME TABLE, and stops at an ALTER TABLE. */
static int action_of(const DdlEvent *event) {
    Pb__Ddl whole = *event->whole;
    if (whole.kind == PB__DDL__KIND__ALTER_TABLE)
        whole.events &= ~EVENT_BIT(EVENT_RENAME_TABLE);
    return ddl_action_number(&(DdlEvent){.whole = &whole});
}

static bool write_event(const DdlWriter *writer, const DdlEvent *event, GError **error) {
    StorageSession *session = writer->session;
    bool is_planned = writer->planned_version != 0;
    SchemaFile file = {
        .database = event->database,
        .table =
            event->whole->kind == PB__DDL__KIND__ROUTINE ? "" : event->table, /* It may be a table's too. */
        .version = is_planned ? writer->planned_version : session->next_ddl_version++,
        .query = event->sql,
        .action = action_of(event),
    };
    if (is_planned && event->action == DDL_CREATE_TABLE &&
        !versions_drop_earlier(session->store, file.database, file.table, file.version, error))
        return false;
    return versions_add_ddl(session->store, file, error) &&
           mark_exchanged(session->store, event->whole, file.version, error);
}

static void on_event(const DdlEvent *event, void *data) {
    DdlWriter *writer = data;
    if (writer->error == NULL)
        write_event(writer, event, &writer->error);
}

bool storage_run_ddl(void *data, DdlWork *work, GError **error) {
    StorageSession *session = data;
    if (!position_equal(session->ddl_position, work->position)) {
        session->ddl_position = work->position;
        session->next_ddl_version = work->position.ts;
    }
    make_moves(session, work->moves);
    work->has_moved = true;
    DdlWriter writer = {session, journal_planned_version(session->journal, work->position), NULL};
    if (!flush_named(session, work->ddl, error) ||
        !ddl_events_each(session->settings->codec, work->ddl, work->position.ts, on_event, &writer, error))
        return false;
    if (writer.error != NULL) {
        g_propagate_error(error, writer.error);
        return false;
    }
    if (work->step == 0)
        journal_note_ddl(session->journal, work->position);
    return true;
}
