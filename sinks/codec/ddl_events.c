#include "sinks/codec/ddl_events.h"

#include "proto/charset_decoder.h"
#include "proto/event_kinds.h"
#include "proto/span.h"

enum {
    COLLATION_UTF8MB4 = 45
};

static DdlAction action_of_alter(EventSet events) {
    const EventSet adds_key =
        EVENT_BIT(EVENT_ADD_INDEX) | EVENT_BIT(EVENT_ADD_PRIMARY_KEY) | EVENT_BIT(EVENT_ADD_FOREIGN_KEY);
    const EventSet drops_key =
        EVENT_BIT(EVENT_DROP_INDEX) | EVENT_BIT(EVENT_DROP_PRIMARY_KEY) | EVENT_BIT(EVENT_DROP_FOREIGN_KEY);
    if (events & EVENT_BIT(EVENT_RENAME_TABLE))
        return DDL_RENAME_TABLE;
    if (events &
        (EVENT_BIT(EVENT_SEVERAL_CHANGES) | EVENT_BIT(EVENT_ADD_COLUMN) | EVENT_BIT(EVENT_MODIFY_COLUMN)))
        return DDL_ALTER_TABLE;
    if (events & EVENT_BIT(EVENT_EXCHANGE_PARTITION))
        return DDL_OTHER;
    if (events & adds_key)
        return DDL_ADD_KEY;
    return events & drops_key ? DDL_DROP_KEY : DDL_ALTER_TABLE;
}

static DdlAction action_of(const Pb__Ddl *ddl) {
    if (ddl->events & EVENT_BIT(EVENT_SEQUENCE))
        return DDL_OTHER;
    switch (ddl->kind) {
    case PB__DDL__KIND__CREATE_TABLE:
        return DDL_CREATE_TABLE;
    case PB__DDL__KIND__ALTER_TABLE:
        return action_of_alter(ddl->events);
    case PB__DDL__KIND__DROP_TABLE:
        return DDL_DROP_TABLE;
    case PB__DDL__KIND__TRUNCATE_TABLE:
        return DDL_TRUNCATE_TABLE;
    case PB__DDL__KIND__RENAME_TABLE:
        return DDL_RENAME_TABLE;
    default:
        return DDL_OTHER;
    }
}

/* The new name if there is one, or else the subject. NULL if the scanner found none. */
static const Pb__DdlName *main_name(const Pb__Ddl *ddl) {
    const Pb__DdlName *subject = NULL;
    for (size_t i = 0; i < ddl->n_names; i++) {
        if (ddl->names[i]->role == PB__DDL_NAME__ROLE__NEW)
            return ddl->names[i];
        if (ddl->names[i]->role == PB__DDL_NAME__ROLE__SUBJECT && subject == NULL)
            subject = ddl->names[i];
    }
    return subject;
}

/* A reader runs the text in the event's database, where an old name from another would mean something else.
 */
static bool is_written_anew(const Pb__Ddl *ddl, DdlAction action) {
    if (ddl->kind == PB__DDL__KIND__RENAME_TABLE && ddl->n_names >= 2)
        return ddl->n_names > 2 || !g_str_equal(ddl->names[0]->database, ddl->names[1]->database);
    return action == DDL_DROP_TABLE && ddl->n_names > 1;
}

static void each_table(const Pb__Ddl *ddl, DdlEvent event, DdlEventHandler handle, void *data) {
    size_t step = ddl->kind == PB__DDL__KIND__RENAME_TABLE ? 2 : 1;
    for (size_t i = 0; i + step <= ddl->n_names; i += step) {
        const Pb__DdlName *last = ddl->names[i + step - 1];
        g_autofree char *old_span = span_name(ddl->names[i]->database, ddl->names[i]->table);
        g_autofree char *new_span = span_name(last->database, last->table);
        g_autofree char *sql = step == 2 ? g_strdup_printf("RENAME TABLE %s TO %s", old_span, new_span)
                                         : g_strdup_printf("DROP TABLE IF EXISTS %s", old_span);
        event.database = last->database;
        event.table = last->table;
        event.sql = slice_of_text(sql);
        if (step == 2) {
            event.old_database = ddl->names[i]->database;
            event.old_table = ddl->names[i]->table;
        }
        handle(&event, data);
    }
}

/* Such a name may lack its database in the text, which a reader runs in the event's. */
static bool would_be_misread(const Pb__Ddl *ddl, const Pb__DdlName *name, const char *event_database) {
    return name->table[0] != '\0' && name->size > 0 && g_str_equal(name->database, ddl->database) &&
           !g_str_equal(name->database, event_database);
}

/* The text in UTF-8, to be run in that database. False if some bytes had to be replaced. */
static bool add_text(Buffer *sql, const Pb__Ddl *ddl, const Charset *charset, const char *database) {
    Slice text = slice_of_field(ddl->text);
    size_t done = 0;
    bool is_valid = true;
    for (size_t i = 0; i < ddl->n_names; i++) {
        const Pb__DdlName *name = ddl->names[i];
        if (!would_be_misread(ddl, name, database) || name->offset < done || name->offset > text.size ||
            name->size > text.size - name->offset)
            continue;
        g_autofree char *span = span_name(name->database, name->table);
        is_valid &=
            charset_decode(charset_decoder(charset), slice_of(text.data + done, name->offset - done), sql);
        buffer_add_text(sql, span);
        done = name->offset + name->size;
    }
    wire_skip(&text, done);
    return charset_decode(charset_decoder(charset), text, sql) && is_valid;
}

bool ddl_events_each(const Codec *codec, const Pb__Ddl *ddl, uint64_t ts, DdlEventHandler handle, void *data,
                     GError **error) {
    DdlEvent event = {.action = action_of(ddl), .ts = ts, .time_us = ddl->time_us, .whole = ddl};
    if (is_written_anew(ddl, event.action)) {
        each_table(ddl, event, handle, data);
        return true;
    }
    const Charset *charset = charset_of_collation(ddl->client_collation);
    if (charset == NULL || ddl->client_collation == COLLATION_BINARY)
        charset = charset_of_collation(COLLATION_UTF8MB4);
    const Pb__DdlName *name = main_name(ddl);
    event.database = name != NULL ? name->database : ddl->database;
    event.table = name != NULL ? name->table : "";
    if (name != NULL && name->role == PB__DDL_NAME__ROLE__NEW) {
        event.old_database = ddl->names[0]->database;
        event.old_table = ddl->names[0]->table;
    }
    g_auto(Buffer) sql = {0};
    if (!add_text(&sql, ddl, charset, event.database) && !codec->replaces_invalid_text)
        return codec_fail_invalid_text(error, "it", charset_name(charset));
    event.sql = slice_of(buffer_text(&sql), sql.size);
    handle(&event, data);
    return true;
}

void ddl_events_truncate(const char *span, uint64_t ts, DdlEventHandler handle, void *data) {
    g_autofree char *database = NULL;
    g_autofree char *table = NULL;
    g_autofree char *sql = g_strconcat("TRUNCATE TABLE ", span, NULL);
    if (!span_split(span, &database, &table))
        return;
    DdlEvent event = {.action = DDL_TRUNCATE_TABLE,
                      .database = database,
                      .table = table,
                      .sql = slice_of_text(sql),
                      .ts = ts,
                      .time_us = g_get_real_time()};
    handle(&event, data);
}
