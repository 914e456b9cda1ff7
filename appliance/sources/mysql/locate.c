/* Finds the mark at which a changefeed starts: from a file position, a GTID set, the binlog's end, or the
 * checkpoint that it had on another server. */
#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/binlog_source.h"
#include "appliance/sources/mysql/decoder.h"
#include "appliance/sources/mysql/dump.h"
#include "appliance/sources/mysql/server.h"
#include "proto/binlog_ts.h"

#include <inttypes.h>

#define START_HINT                                                                                           \
    "hint: Give FILE:OFFSET, such as binlog.000017:4, or the GTID set that the target already has."

typedef struct {
    Db *db;
    ServerFacts facts;
    const char *spool_folder;
    char *end_file;
    uint64_t end_offset;
} Source;

/* False if the text is not FILE:OFFSET. A GTID set has no dot. */
static bool split_position(const char *text, char **file, uint64_t *offset) {
    const char *colon = strrchr(text, ':');
    guint64 number = 0;
    if (colon == NULL || !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT32_MAX, &number, NULL))
        return false;
    g_autofree char *name = g_strndup(text, (gsize)(colon - text));
    uint32_t file_number = 0;
    if (!binlog_file_number(name, &file_number))
        return false;
    *file = g_steal_pointer(&name);
    *offset = MAX(number, BINLOG_FIRST_OFFSET);
    return true;
}

bool binlog_validate(const char *uri, const char *start_at, GError **error) {
    g_autoptr(DbAddress) address = server_address_parse(uri, error);
    if (address == NULL)
        return false;
    g_autofree char *file = NULL;
    uint64_t offset = 0;
    g_autoptr(GtidSet) mysql_set = gtid_set_parse(FLAVOR_MYSQL, start_at, NULL);
    g_autoptr(GtidSet) mariadb_set = gtid_set_parse(FLAVOR_MARIADB, start_at, NULL);
    if (mysql_set != NULL || mariadb_set != NULL || split_position(start_at, &file, &offset))
        return true;
    return fail(error, "--start-at \"%s\" is neither a binlog position nor a GTID set\n" START_HINT,
                start_at);
}

static uint64_t ts_before(uint64_t base, const char *file, uint64_t offset) {
    uint32_t number = 0;
    binlog_file_number(file, &number);
    return binlog_ts(base, number, offset) - 1;
}

/* Borrows its texts. `after_ts` is the last ts on an earlier server, or 0. */
static Pb__Mark file_start(const Source *source, const char *file, uint64_t after_ts) {
    uint32_t number = 0;
    binlog_file_number(file, &number);
    Pb__Mark mark = PB__MARK__INIT;
    mark.server = (char *)source->facts.identity;
    mark.ts_base = binlog_ts_base(number, after_ts);
    mark.ts = ts_before(mark.ts_base, file, BINLOG_FIRST_OFFSET);
    mark.file = (char *)file;
    mark.offset = BINLOG_FIRST_OFFSET;
    return mark;
}

static bool discard(void *context, Slice chunks, const Pb__Mark *resolved) {
    (void)context, (void)chunks, (void)resolved;
    return true;
}

static bool skim_to(Dump *dump, Decoder *decoder, uint64_t ts, GError **error) {
    while (!decoder_has_format(decoder) || decoder_ts(decoder) < ts) {
        Slice event;
        if (!dump_next(dump, &event, error) || !decoder_feed(decoder, event, error))
            return false;
    }
    return true;
}

/* Reads the file from its start. That gives the GTIDs and the prepared transactions at the position, and
 * proves that it lies between transactions, which the server would not check. */
static Pb__Mark *locate_position(Source *source, const char *file, uint64_t offset, GError **error) {
    Pb__Mark start = file_start(source, file, 0);
    uint64_t ts = ts_before(start.ts_base, file, offset);
    if (ts > ts_before(start.ts_base, source->end_file, source->end_offset)) {
        fail(error, "the binlog ends before that, at %s:%" PRIu64 "\n" START_HINT, source->end_file,
             source->end_offset);
        return NULL;
    }
    StreamOutput output = {.deliver = discard};
    g_autoptr(Decoder) decoder =
        decoder_new(&source->facts, &start, UINT64_MAX, source->spool_folder, &output, error);
    Dump dump;
    if (decoder == NULL || !dump_from_file(&dump, source->db, file, BINLOG_FIRST_OFFSET, error) ||
        !skim_to(&dump, decoder, ts, error))
        return NULL;
    g_autoptr(Pb__Mark) mark = decoder_mark(decoder);
    if (mark->ts == ts || offset == BINLOG_FIRST_OFFSET)
        return g_steal_pointer(&mark);
    fail(error,
         "no transaction starts there; the next starts at %s:%" PRIu64
         "\nhint: Give a position from SHOW MASTER STATUS, or a GTID event's from SHOW BINLOG EVENTS.",
         mark->file, mark->offset);
    return NULL;
}

static char *first_file_after(Source *source, const GtidSet *gtids, GError **error) {
    Dump dump;
    Slice bytes;
    BinlogEvent event;
    bool has_checksum = source->facts.has_checksum;
    if (!dump_after_gtids(&dump, source->db, gtids, error) || !dump_next(&dump, &bytes, error) ||
        !binlog_event_read(bytes, &has_checksum, &event, error))
        return NULL;
    if (event.header.type != EVENT_ROTATE || !wire_skip(&event.body, 8)) {
        fail_damaged(error, "the stream's first event");
        return NULL;
    }
    g_autofree char *file = g_strndup((const char *)event.body.data, event.body.size);
    /* A refusal may come only after the file's name. */
    return dump_next(&dump, &bytes, error) ? g_steal_pointer(&file) : NULL;
}

static bool check_has_gtids(Source *source, Flavor flavor, const GtidSet *wanted, GError **error) {
    g_autofree char *text = server_gtids(source->db, error);
    g_autoptr(GtidSet) logged = text == NULL ? NULL : gtid_set_parse(flavor, text, error);
    if (logged == NULL)
        return false;
    if (gtid_set_covers(logged, wanted))
        return true;
    return fail(error,
                "%s lacks some of those transactions: its binlog has \"%s\"\n"
                "hint: Use a server that has them all, with GTIDs and log_slave_updates on, or let this one "
                "catch up first.",
                source->db->address->label, text);
}

static Pb__Mark *locate_gtids(Source *source, const char *text, uint64_t after_ts, GError **error) {
    Flavor flavor = source->facts.is_mariadb ? FLAVOR_MARIADB : FLAVOR_MYSQL;
    g_autoptr(GtidSet) gtids = gtid_set_parse(flavor, text, error);
    if (gtids == NULL || !check_has_gtids(source, flavor, gtids, error))
        return NULL;
    g_autofree char *file = first_file_after(source, gtids, error);
    if (file == NULL)
        return NULL;
    g_autofree char *skipped = gtid_set_format(gtids);
    Pb__Mark start = file_start(source, file, after_ts);
    start.skip_gtids = skipped;
    return message_copy(&start);
}

/* All that the changefeed has passed: what it read, and what it was told to skip and may not have met yet. */
static char *passed_gtids(const Source *source, const Pb__Mark *checkpoint, GError **error) {
    Flavor flavor = source->facts.is_mariadb ? FLAVOR_MARIADB : FLAVOR_MYSQL;
    g_autoptr(GtidSet) read = gtid_set_parse(flavor, checkpoint->gtids, error);
    g_autoptr(GtidSet) skipped = read == NULL ? NULL : gtid_set_parse(flavor, checkpoint->skip_gtids, error);
    if (skipped == NULL)
        return NULL;
    gtid_set_merge(read, skipped);
    return gtid_set_format(read);
}

static Pb__Mark *fail_over(Source *source, const Pb__Mark *checkpoint, GError **error) {
    g_autofree char *gtids = passed_gtids(source, checkpoint, error);
    Pb__Mark *start = NULL;
    if (gtids != NULL && (gtids[0] == '\0' || checkpoint->has_anonymous))
        fail(error, "it has read transactions without GTIDs\nhint: Go back to the old server, or copy the "
                    "data again under a new --changefeed-id.");
    else if (gtids != NULL && checkpoint->reread_ts != 0)
        fail(error, "an XA transaction was prepared and undecided\nhint: Go back to the old server until it "
                    "is decided, or copy the data again under a new --changefeed-id.");
    else if (gtids != NULL)
        start = locate_gtids(source, gtids, checkpoint->ts, error);
    if (start == NULL)
        g_prefix_error(error,
                       "the changefeed cannot move from the server %s, after \"%s\": ", checkpoint->server,
                       checkpoint->gtids);
    return start;
}

static Pb__Mark *locate_start(Source *source, const char *start_at, GError **error) {
    if (start_at[0] == '\0')
        return locate_position(source, source->end_file, source->end_offset, error);
    g_autofree char *file = NULL;
    uint64_t offset = 0;
    Pb__Mark *start = split_position(start_at, &file, &offset) ? locate_position(source, file, offset, error)
                                                               : locate_gtids(source, start_at, 0, error);
    if (start == NULL)
        g_prefix_error(error, "could not start at %s: ", start_at);
    return start;
}

Pb__Mark *binlog_locate(const Pb__Locate *locate, const char *spool_folder, uint64_t *end_ts,
                        GError **error) {
    g_autoptr(DbAddress) address = server_address_parse(locate->source_uri, error);
    Source source = {.spool_folder = spool_folder};
    g_autoptr(Db) db = address == NULL ? NULL : server_connect(address, &source.facts, error);
    g_autofree char *end_file = NULL;
    if (db == NULL || !server_binlog_end(db, &end_file, &source.end_offset, error))
        return NULL;
    source.db = db;
    source.end_file = end_file;
    const Pb__Mark *checkpoint = locate->checkpoint;
    Pb__Mark *start = NULL;
    if (checkpoint == NULL)
        start = locate_start(&source, locate->start_at, error);
    else if (locate->may_move && !g_str_equal(checkpoint->server, source.facts.identity))
        start = fail_over(&source, checkpoint, error);
    else
        start = message_copy(checkpoint);
    bool is_this_server = start != NULL && g_str_equal(start->server, source.facts.identity);
    *end_ts = is_this_server ? ts_before(start->ts_base, end_file, source.end_offset) : UINT64_MAX;
    if (is_this_server && *end_ts < start->ts) {
        fail(error,
             "the checkpoint is at %s:%" PRIu64 ", but the binlog ends at %s:%" PRIu64
             ", so it has been reset or has lost its tail\n"
             "hint: Copy the data again, under a new --changefeed-id.",
             start->file, start->offset, end_file, source.end_offset);
        g_clear_pointer(&start, message_free);
    }
    return start;
}

bool binlog_logs_names(const char *uri, bool *logs_names, GError **error) {
    g_autoptr(DbAddress) address = server_address_parse(uri, error);
    ServerFacts facts = {0};
    g_autoptr(Db) db = address == NULL ? NULL : server_connect(address, &facts, error);
    *logs_names = facts.logs_names;
    return db != NULL;
}
