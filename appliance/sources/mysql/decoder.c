#include "appliance/sources/mysql/decoder.h"

#include "appliance/sources/mysql/gtid.h"
#include "appliance/sources/mysql/transaction.h"
#include "proto/binlog_ts.h"

#include <inttypes.h>

enum {
    MARIADB_GTID_STANDALONE = 0x01,
    SERVER_VERSION_SIZE = 50,
    FILE_NAME_MAX = 512,
};

struct Decoder {
    const ServerFacts *server;
    Pb__Mark *from;
    uint64_t after_ts;
    Cutter *cutter;
    Transactions *transactions;
    bool has_checksum;

    char *file;
    uint32_t file_number;
    uint32_t file_created;
    bool has_format;
    uint64_t offset; /* Where the last event ended. */

    Gtid gtid;      /* Of the open group. */
    Gtid stem_gtid; /* The one that the stem was spelled for. */
    Buffer gtid_stem;
    int64_t committed_by_us;
    GtidSet *skipped; /* NULL once the binlog has passed them all. */

    /* At the last point between transactions */
    uint64_t marked_offset;
    int64_t as_of_us;
    GtidSet *gtids;
    bool has_anonymous;
    bool has_news;
};

uint64_t decoder_first_ts(const Pb__Mark *from) {
    uint64_t ts = from->reread_ts != 0 ? from->reread_ts : from->ts + 1;
    /* A server cannot be asked for an offset past 4 GiB, so such a file is read from its start. */
    uint64_t offset = binlog_ts_offset(ts);
    return offset > UINT32_MAX ? ts - offset + BINLOG_FIRST_OFFSET : ts;
}

Decoder *decoder_new(const ServerFacts *server, const Pb__Mark *from, uint64_t after_ts,
                     const char *spool_folder, const StreamOutput *output, GError **error) {
    g_autoptr(Decoder) decoder = g_new0(Decoder, 1);
    decoder->server = server;
    decoder->from = message_copy(from);
    decoder->after_ts = after_ts;
    decoder->cutter = cutter_new(output);
    decoder->transactions = transactions_new(server, spool_folder, decoder->cutter);
    decoder->has_checksum = server->has_checksum;
    decoder->file = binlog_ts_file(from, decoder_first_ts(from));
    binlog_file_number(decoder->file, &decoder->file_number);
    decoder->offset = binlog_ts_offset(decoder_first_ts(from));
    decoder->marked_offset = decoder->offset;
    decoder->as_of_us = from->as_of_us;
    decoder->has_anonymous = from->has_anonymous;
    Flavor flavor = server->is_mariadb ? FLAVOR_MARIADB : FLAVOR_MYSQL;
    decoder->gtids = gtid_set_parse(flavor, from->gtids, error);
    if (decoder->gtids == NULL ||
        (decoder->skipped = gtid_set_parse(flavor, from->skip_gtids, error)) == NULL)
        return NULL;
    return g_steal_pointer(&decoder);
}

void decoder_free(Decoder *decoder) {
    transactions_free(decoder->transactions);
    cutter_free(decoder->cutter);
    g_clear_pointer(&decoder->gtids, gtid_set_free);
    g_clear_pointer(&decoder->skipped, gtid_set_free);
    message_free(decoder->from);
    buffer_free(&decoder->gtid_stem);
    g_free(decoder->file);
    g_free(decoder);
}

static uint64_t ts_at(const Decoder *decoder, uint64_t offset) {
    return binlog_ts(decoder->from->ts_base, decoder->file_number, offset);
}

uint64_t decoder_ts(const Decoder *decoder) {
    return ts_at(decoder, decoder->marked_offset) - 1;
}

bool decoder_has_format(const Decoder *decoder) {
    return decoder->has_format;
}

static bool has_passed_skipped(const Decoder *decoder) {
    return decoder->skipped == NULL || gtid_set_covers(decoder->gtids, decoder->skipped);
}

Pb__Mark *decoder_mark(const Decoder *decoder) {
    g_autofree char *gtids = gtid_set_format(decoder->gtids);
    Pb__Mark mark = *decoder->from;
    mark.ts = decoder_ts(decoder);
    mark.as_of_us = decoder->as_of_us;
    mark.file = decoder->file;
    mark.offset = decoder->marked_offset;
    mark.file_created = decoder->file_created;
    mark.gtids = gtids;
    if (has_passed_skipped(decoder)) /* From here on, it reads what any other changefeed would. */
        mark.skip_gtids = "";
    mark.has_anonymous = decoder->has_anonymous;
    mark.reread_ts = transactions_oldest_prepared_ts(decoder->transactions);
    return message_copy(&mark);
}

bool decoder_has_news(const Decoder *decoder) {
    return decoder->has_news && decoder->has_format && decoder_ts(decoder) >= decoder->after_ts;
}

bool decoder_flush(Decoder *decoder, GError **error) {
    if (!decoder_has_news(decoder))
        return true;
    decoder->has_news = false;
    g_autoptr(Pb__Mark) mark = decoder_mark(decoder);
    return cutter_flush(decoder->cutter, mark, error);
}

static bool rotate(Decoder *decoder, Slice body, GError **error) {
    uint64_t offset = 0;
    uint32_t number = 0;
    if (!wire_uint(&body, 8, &offset) || offset > UINT32_MAX || body.size > FILE_NAME_MAX)
        return fail_damaged(error, "a rotate event");
    g_autofree char *file = g_strndup((const char *)body.data, body.size);
    if (g_str_equal(file, decoder->file))
        return true;
    if (!binlog_file_number(file, &number) || number <= decoder->file_number)
        return fail(error,
                    "the binlog goes on in \"%s\", so it has been reset or renamed\nhint: Copy the data "
                    "again, under a new --changefeed-id.",
                    file);
    if (!decoder_flush(decoder, error))
        return false;
    transaction_abandon(decoder->transactions);
    g_free(decoder->file);
    decoder->file = g_steal_pointer(&file);
    decoder->file_number = number;
    decoder->file_created = 0;
    decoder->has_format = false;
    decoder->offset = offset;
    return true;
}

static uint32_t version_number(Slice text) {
    g_autofree char *version = g_strndup((const char *)text.data, text.size);
    uint32_t number = 0;
    char *next = version;
    for (int part = 0; part < 3; part++) {
        number = number * 100 + (uint32_t)g_ascii_strtoull(next, &next, 10);
        next += *next == '.';
    }
    return number;
}

static bool read_format(Decoder *decoder, const BinlogEvent *event, GError **error) {
    Slice body = event->body;
    Slice version;
    if (!wire_skip(&body, 2) || !wire_take(&body, SERVER_VERSION_SIZE, &version))
        return fail_damaged(error, "a format event");
    transactions_set_server_version(decoder->transactions, version_number(version));
    const Pb__Mark *from = decoder->from;
    if (g_str_equal(from->file, decoder->file) && from->file_created != 0 &&
        from->file_created != event->header.time_s)
        return fail(error, "this is a newer file than the one that the changefeed was reading, so the binlog "
                           "has been reset\n"
                           "hint: Changes may be missing. Copy the data again, under a new --changefeed-id.");
    decoder->file_created = event->header.time_s;
    decoder->has_format = true;
    return true;
}

static bool read_mariadb_gtid(const BinlogEvent *event, Gtid *gtid, bool *is_standalone) {
    Slice body = event->body;
    uint64_t flags = 0;
    *gtid = (Gtid){.server_id = event->header.server_id};
    if (!wire_uint(&body, 8, &gtid->number) || !wire_copy(&body, &gtid->domain, sizeof gtid->domain) ||
        !wire_uint(&body, 1, &flags))
        return false;
    *is_standalone = (flags & MARIADB_GTID_STANDALONE) != 0;
    return true;
}

static bool is_skipped(Decoder *decoder) {
    if (has_passed_skipped(decoder))
        g_clear_pointer(&decoder->skipped, gtid_set_free);
    return decoder->skipped != NULL && gtid_set_contains(decoder->skipped, &decoder->gtid);
}

/* 0 if the sender left it out of the header. */
static uint64_t event_offset(const Decoder *decoder, const EventHeader *header) {
    return header->end_offset == 0 || decoder->offset < header->size ? 0 : decoder->offset - header->size;
}

static bool gtids_share_stem(const Gtid *left, const Gtid *right) {
    return left->domain == right->domain && left->server_id == right->server_id &&
           memcmp(left->uuid, right->uuid, sizeof left->uuid) == 0 && g_str_equal(left->tag, right->tag);
}

static Origin group_origin(Decoder *decoder, const EventHeader *header) {
    if (decoder->gtid_stem.size == 0 || !gtids_share_stem(&decoder->gtid, &decoder->stem_gtid)) {
        decoder->stem_gtid = decoder->gtid;
        decoder->gtid_stem.size = 0;
        gtid_add_stem(&decoder->gtid, decoder->server->is_mariadb ? FLAVOR_MARIADB : FLAVOR_MYSQL,
                      &decoder->gtid_stem);
    }
    return (Origin){.header = {.offset = decoder->offset - header->size,
                               .gtid_number = decoder->gtid.number,
                               .server_id = header->server_id},
                    .file = slice_of_text(decoder->file),
                    .gtid_stem = buffer_slice(&decoder->gtid_stem)};
}

static bool begin_group(Decoder *decoder, const BinlogEvent *event, GError **error) {
    GroupStart start = {.is_standalone = true};
    bool is_mariadb = event->header.type == EVENT_MARIADB_GTID;
    bool is_read = is_mariadb ? read_mariadb_gtid(event, &decoder->gtid, &start.is_standalone)
                              : gtid_read_mysql_event(event->header.type, event->body, &decoder->gtid,
                                                      &start.commit_time_us);
    if (!is_read || is_mariadb != decoder->server->is_mariadb || decoder->offset < event->header.size)
        return fail_damaged(error, "a GTID event");
    decoder->committed_by_us = start.commit_time_us;
    if (start.commit_time_us == 0) { /* MariaDB logs only the second. */
        start.commit_time_us = (int64_t)event->header.time_s * G_USEC_PER_SEC;
        decoder->committed_by_us = start.commit_time_us + G_USEC_PER_SEC;
    }
    start.ts = ts_at(decoder, decoder->offset - event->header.size);
    start.origin = group_origin(decoder, &event->header);
    start.is_wanted = start.ts > decoder->after_ts && !is_skipped(decoder);
    if (start.ts <= decoder_ts(decoder))
        return fail_damaged(error, "a transaction starts before the last one ended, so the binlog");
    transaction_begin(decoder->transactions, start);
    return true;
}

static bool add_to_group(Decoder *decoder, const BinlogEvent *event, GError **error) {
    if (!transaction_add(decoder->transactions, event, event_offset(decoder, &event->header), error))
        return false;
    if (!transaction_is_open(decoder->transactions)) {
        gtid_set_add(decoder->gtids, &decoder->gtid);
        decoder->has_anonymous = decoder->gtid.number == 0;
        decoder->as_of_us = MAX(decoder->as_of_us, MIN(decoder->committed_by_us, g_get_real_time()));
    }
    return true;
}

/* Events that change nothing by themselves. Those that set the scene for a statement are among them,
 * because the statement is what gets refused. */
static bool is_harmless(const EventHeader *header) {
    static const bool harmless[UINT8_MAX + 1] = {
        [EVENT_STOP] = true,
        [EVENT_INTVAR] = true,
        [EVENT_APPEND_BLOCK] = true,
        [EVENT_DELETE_FILE] = true,
        [EVENT_RAND] = true,
        [EVENT_USER_VAR] = true,
        [EVENT_BEGIN_LOAD] = true,
        [EVENT_IGNORABLE] = true,
        [EVENT_ROWS_QUERY] = true,
        [EVENT_TRANSACTION_CONTEXT] = true,
        [EVENT_VIEW_CHANGE] = true,
        [EVENT_MARIADB_ANNOTATE] = true,
        [EVENT_MARIADB_CHECKPOINT] = true,
        [EVENT_MARIADB_START_ENCRYPTION] = true,
    };
    bool is_ignorable = (header->flags & EVENT_FLAG_IGNORABLE) && header->type != EVENT_INCIDENT;
    return harmless[header->type] || is_ignorable;
}

static bool refuse_event(const EventHeader *header, GError **error) {
    if (header->type == EVENT_INCIDENT)
        return fail(error, "the source logged an incident: it made changes that are not in its binlog\nhint: "
                           "Copy the data again, under a new --changefeed-id.");
    return fail(error,
                "an event has the unknown type %u and may not be ignored\nhint: Upgrade ringfeed to a "
                "version that knows this server.",
                header->type);
}

static bool follow_event(Decoder *decoder, const BinlogEvent *event, GError **error) {
    switch (event->header.type) {
    case EVENT_ROTATE:
        return rotate(decoder, event->body, error);
    case EVENT_FORMAT:
        return read_format(decoder, event, error);
    case EVENT_GTID:
    case EVENT_ANONYMOUS_GTID:
    case EVENT_TAGGED_GTID:
    case EVENT_MARIADB_GTID:
        return begin_group(decoder, event, error);
    case EVENT_PREVIOUS_GTIDS:
    case EVENT_MARIADB_GTID_LIST:
        return gtid_set_add_logged(decoder->gtids, event->body) ||
               fail_damaged(error, "a file's list of GTIDs");
    default:
        if (transaction_takes(event->header.type))
            return add_to_group(decoder, event, error);
        bool is_before_start = ts_at(decoder, decoder->offset) - 1 <= decoder->after_ts;
        return is_harmless(&event->header) || is_before_start || refuse_event(&event->header, error);
    }
}

/* A header holds only the low 32 bits of the offset, which one huge transaction can pass. */
static void move_past(Decoder *decoder, const EventHeader *header) {
    bool is_made_up = header->end_offset == 0 || (header->flags & EVENT_FLAG_ARTIFICIAL);
    bool is_resent = header->type == EVENT_FORMAT && decoder->offset > BINLOG_FIRST_OFFSET;
    /* A rotate event's own place is never marked: the mark after it is the next file's start. */
    if (!is_made_up && !is_resent && header->type != EVENT_ROTATE)
        decoder->offset += (uint32_t)(header->end_offset - (uint32_t)decoder->offset);
}

static bool take_event(Decoder *decoder, Slice bytes, GError **error) {
    BinlogEvent event;
    if (!binlog_event_read(bytes, &decoder->has_checksum, &event, error))
        return false;
    decoder->has_news = true;
    if (event.header.type == EVENT_HEARTBEAT || event.header.type == EVENT_HEARTBEAT_V2) {
        decoder->as_of_us = g_get_real_time(); /* It is sent only when there is nothing else. */
        return true;
    }
    move_past(decoder, &event.header);
    if (decoder->offset >> BINLOG_OFFSET_BITS != 0)
        return fail(error, "the file passes 16 GiB, beyond which its transactions cannot be ordered\n"
                           "hint: Copy the data again, under a new --changefeed-id, and make such large "
                           "changes in several transactions.");
    if (!follow_event(decoder, &event, error))
        return false;
    if (!transaction_is_open(decoder->transactions))
        decoder->marked_offset = decoder->offset;
    return true;
}

bool decoder_feed(Decoder *decoder, Slice bytes, GError **error) {
    bool had_news = decoder->has_news;
    if (!take_event(decoder, bytes, error)) {
        g_prefix_error(error, "could not follow the binlog at %s:%" PRIu64 ": ", decoder->file,
                       decoder->marked_offset);
        return false;
    }
    if (transaction_is_open(decoder->transactions)) {
        decoder->has_news = had_news;
        return true;
    }
    return !cutter_is_full(decoder->cutter) || decoder_flush(decoder, error);
}
