/* Streams a binlog through the decoder. */
#include "appliance/sources/mysql/decoder.h"
#include "appliance/sources/mysql/dump.h"
#include "appliance/sources/mysql/server.h"
#include "proto/binlog_ts.h"

/* Returns only with an error. */
static void pump(Dump *dump, Decoder *decoder, GError **error) {
    Slice event;
    while (dump_next(dump, &event, error)) {
        if (!decoder_feed(decoder, event, error))
            return;
        if (decoder_has_news(decoder) && dump_is_dry(dump) && !decoder_flush(decoder, error))
            return;
    }
    Pb__Mark *reached = decoder_mark(decoder);
    g_autofree char *place = binlog_ts_describe(reached, reached->ts + 1);
    g_prefix_error(error, "could not read the binlog at %s: ", place);
    message_free(reached);
}

void source_follow(const char *uri, const Pb__Mark *after, const char *spool_folder,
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
    pump(&dump, decoder, error);
    decoder_flush(decoder, NULL);
}
