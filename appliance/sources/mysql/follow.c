/* Streams a binlog through the decoder. */
#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/binlog_source.h"
#include "appliance/sources/mysql/decoder.h"
#include "appliance/sources/mysql/dump.h"
#include "appliance/sources/mysql/server.h"
#include "proto/binlog_ts.h"

enum {
    EVENT_TYPE_OFFSET = 4
};

/* Costs a few nanoseconds, and is right on average. */
static uint64_t coarse_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    return (uint64_t)now.tv_sec * G_USEC_PER_SEC + (uint64_t)now.tv_nsec / 1000;
}

static bool next_event(Dump *dump, StreamLedger *cells, Slice *event, GError **error) {
    uint64_t since_us = coarse_now_us();
    bool has_event = dump_next(dump, event, error);
    ledger_add(&cells->wait_us, coarse_now_us() - since_us);
    ledger_add(&cells->read_bytes, has_event ? event->size : 0);
    return has_event;
}

/* One that has more behind it lay in the socket while the puller waited, and says nothing about now. */
static bool is_stale_heartbeat(Dump *dump, Slice event) {
    uint64_t type = 0;
    return wire_skip(&event, EVENT_TYPE_OFFSET) && wire_uint(&event, 1, &type) &&
           (type == EVENT_HEARTBEAT || type == EVENT_HEARTBEAT_V2) && !dump_is_dry(dump);
}

/* Returns only with an error. */
static void pump(Dump *dump, Decoder *decoder, StreamLedger *cells, GError **error) {
    bool has_delivered = false;
    Slice event;
    while (next_event(dump, cells, &event, error)) {
        if (!is_stale_heartbeat(dump, event) && !decoder_feed(decoder, event, error))
            return;
        if (!decoder_has_news(decoder) || (has_delivered && !dump_is_dry(dump)))
            continue;
        if (!decoder_flush(decoder, error))
            return;
        has_delivered = true;
    }
    Pb__Mark *reached = decoder_mark(decoder);
    g_autofree char *place = binlog_ts_describe(reached, reached->ts + 1);
    g_prefix_error(error, "could not read the binlog at %s: ", place);
    message_free(reached);
}

char *binlog_route(const char *uri) {
    g_autoptr(DbAddress) address = server_address_parse(uri, NULL);
    if (address == NULL)
        return NULL;
    const char *authority = db_address_text(address, "ssl-ca");
    g_autofree char *host = g_ascii_strdown(address->host, -1);
    return g_strdup_printf("%s %u %d %s", host, address->port, address->tls,
                           authority == NULL ? "" : authority);
}

void binlog_follow(const char *uri, const Pb__Mark *after, const char *spool_folder,
                   const StreamOutput *output, GError **error) {
    g_autoptr(DbAddress) address = server_address_parse(uri, error);
    ServerFacts facts;
    g_autoptr(Db) db = address == NULL ? NULL : server_connect(address, &facts, error);
    if (db == NULL)
        return;
    if (!g_str_equal(facts.identity, after->server)) {
        fail_as(error, RF_ERROR_NEW_SERVER, "%s is now the server %s, not %s", address->label, facts.identity,
                after->server);
        return;
    }
    g_autoptr(Decoder) decoder = decoder_new(&facts, after, after->ts, spool_folder, output, error);
    g_autofree char *file = binlog_ts_file(after, decoder_first_ts(after));
    Dump dump;
    if (decoder == NULL || !dump_from_file(&dump, db, file, binlog_ts_offset(decoder_first_ts(after)), error))
        return;
    pump(&dump, decoder, output->cells, error);
    decoder_flush(decoder, NULL);
}
