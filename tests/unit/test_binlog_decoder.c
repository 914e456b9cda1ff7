#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/decoder.h"
#include "proto/binlog_ts.h"
#include "proto/chunk.h"
#include "tests/unit/hex.h"
#include "tests/unit/unit.h"

#include <zlib.h>

/* Bodies as MariaDB lays them out, for one insert into d.t (i INT). */
#define GTID_BODY "07000000000000000000000008000000000000"
#define TABLE_MAP_BODY "12000000000001000164000174000103000101010004020169"
#define ROWS_BODY "12000000000001000101fe2a000000"
#define XID_BODY "0900000000000000"

enum {
    UNKNOWN_TYPE = 99,
    FORMAT_BODY_SIZE = 58,
};

typedef struct {
    ServerFacts server;
    StreamOutput output;
    Decoder *decoder;
    uint64_t base;
    uint64_t offset;
    Buffer event;
    Buffer chunks;
    GError *error;
} Stream;

static bool keep_chunks(void *context, Slice chunks, const Pb__Mark *resolved) {
    (void)resolved;
    buffer_add_slice(context, chunks);
    return true;
}

static void build(Stream *stream, uint8_t type, uint16_t flags, Slice body) {
    uint32_t size = (uint32_t)(sizeof(EventHeader) + body.size + EVENT_CHECKSUM_SIZE);
    stream->offset += flags & EVENT_FLAG_ARTIFICIAL ? 0 : size;
    EventHeader header = {1, type, 1, size, (uint32_t)stream->offset, flags};
    stream->event.size = 0;
    buffer_add(&stream->event, &header, sizeof header);
    buffer_add_slice(&stream->event, body);
    uint32_t sum = (uint32_t)crc32_z(0, stream->event.data, stream->event.size);
    buffer_add(&stream->event, &sum, sizeof sum);
}

static bool feed_built(Stream *stream) {
    return decoder_feed(stream->decoder, buffer_slice(&stream->event), &stream->error);
}

static bool feed(Stream *stream, uint8_t type, uint16_t flags, const char *hex) {
    g_auto(Buffer) body = {0};
    build(stream, type, flags, bytes_of_hex(&body, hex));
    return feed_built(stream);
}

static void stream_open(Stream *stream, uint32_t file_number, uint64_t offset) {
    *stream = (Stream){
        .server = {.is_mariadb = true, .has_checksum = true},
        .output = {keep_chunks, &stream->chunks},
        .base = binlog_ts_base(file_number, 0),
        .offset = offset,
    };
    g_autofree char *file = g_strdup_printf("binlog.%06u", file_number);
    Pb__Mark start = PB__MARK__INIT;
    start.file = file;
    start.offset = offset;
    start.ts_base = stream->base;
    start.ts = binlog_ts(stream->base, file_number, offset) - 1;
    stream->decoder = decoder_new(&stream->server, &start, start.ts, g_get_tmp_dir(), &stream->output, NULL);
    const uint8_t format[FORMAT_BODY_SIZE] = {4, 0, '1', '0', [FORMAT_BODY_SIZE - 1] = 1};
    build(stream, EVENT_FORMAT, EVENT_FLAG_ARTIFICIAL, slice_of(format, sizeof format));
    ck_assert(feed_built(stream));
}

static void stream_close(Stream *stream) {
    decoder_free(stream->decoder);
    buffer_free(&stream->event);
    buffer_free(&stream->chunks);
    g_clear_error(&stream->error);
}

/* Returns the ts that its row was given. */
static uint64_t feed_insert(Stream *stream) {
    stream->chunks.size = 0;
    ck_assert(feed(stream, EVENT_MARIADB_GTID, 0, GTID_BODY));
    ck_assert(feed(stream, EVENT_TABLE_MAP, 0, TABLE_MAP_BODY));
    ck_assert(feed(stream, EVENT_WRITE_ROWS_V1, 0, ROWS_BODY));
    ck_assert(feed(stream, EVENT_XID, 0, XID_BODY));
    ck_assert(decoder_flush(stream->decoder, NULL));
    Slice chunks = buffer_slice(&stream->chunks);
    Chunk chunk;
    ck_assert(chunk_next(&chunks, &chunk));
    ck_assert_str_eq(chunk.span, "`d`.`t`");
    return chunk.header.first.ts;
}

static void close_refused(Stream *stream, const char *cause) {
    ck_assert(error_is(stream->error, RF_ERROR_FATAL));
    assert_contains(stream->error->message, "binlog.000001:1000");
    assert_contains(stream->error->message, cause);
    assert_contains(stream->error->message, "\nhint: ");
    stream_close(stream);
}

START_TEST(test_a_flipped_bit_fails_the_checksum) {
    Stream stream;
    stream_open(&stream, 1, 1000);
    build(&stream, EVENT_MARIADB_ANNOTATE, 0, slice_of_text("DELETE FROM t"));
    stream.event.data[sizeof(EventHeader)] ^= 1;
    ck_assert(!feed_built(&stream));
    close_refused(&stream, "checksum");
}
END_TEST

START_TEST(test_an_unknown_event_is_refused) {
    Stream stream;
    stream_open(&stream, 1, 1000);
    ck_assert(!feed(&stream, UNKNOWN_TYPE, 0, "00"));
    close_refused(&stream, "unknown type 99");
}
END_TEST

START_TEST(test_an_ignorable_event_is_passed) {
    Stream stream;
    stream_open(&stream, 1, 1000);
    ck_assert(feed(&stream, UNKNOWN_TYPE, EVENT_FLAG_IGNORABLE, "00"));
    ck_assert_uint_eq(feed_insert(&stream), binlog_ts(0, 1, 1024));
    stream_close(&stream);
}
END_TEST

START_TEST(test_an_incident_is_refused_even_if_ignorable) {
    const uint16_t flags[] = {0, EVENT_FLAG_IGNORABLE};
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++) {
        Stream stream;
        stream_open(&stream, 1, 1000);
        ck_assert(!feed(&stream, EVENT_INCIDENT, flags[i], "010000"));
        close_refused(&stream, "incident");
    }
}
END_TEST

START_TEST(test_an_event_cut_anywhere_is_refused) {
    for (size_t size = 0; size < sizeof(EventHeader) + 1 + EVENT_CHECKSUM_SIZE; size++) {
        Stream stream;
        stream_open(&stream, 1, 1000);
        build(&stream, EVENT_MARIADB_ANNOTATE, 0, slice_of_text("x"));
        stream.event.size = size;
        ck_assert(!feed_built(&stream));
        close_refused(&stream, "damaged");
    }
}
END_TEST

START_TEST(test_a_short_body_is_refused) {
    const uint8_t types[] = {EVENT_MARIADB_GTID, EVENT_QUERY, EVENT_TABLE_MAP, EVENT_WRITE_ROWS,
                             EVENT_ROTATE};
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        Stream stream;
        stream_open(&stream, 1, 1000);
        ck_assert(feed(&stream, EVENT_MARIADB_GTID, 0, GTID_BODY));
        ck_assert(!feed(&stream, types[i], 0, "120000"));
        close_refused(&stream, "damaged");
    }
}
END_TEST

START_TEST(test_offsets_go_on_past_4_gib) {
    Stream stream;
    stream_open(&stream, 1, UINT32_MAX - 50);
    ck_assert_uint_eq(feed_insert(&stream), binlog_ts(0, 1, UINT32_MAX - 50));
    uint64_t second = stream.offset;
    ck_assert_uint_gt(second, UINT32_MAX);
    ck_assert_uint_eq(feed_insert(&stream), binlog_ts(0, 1, second));
    g_autoptr(Pb__Mark) mark = decoder_mark(stream.decoder);
    ck_assert_uint_eq(mark->offset, stream.offset);
    stream_close(&stream);
}
END_TEST

START_TEST(test_an_offset_too_large_for_a_ts_is_refused) {
    Stream stream;
    stream_open(&stream, 1, 1000);
    for (int gib = 1; gib <= 16; gib++) {
        stream.offset += UINT64_C(1) << 30;
        ck_assert(feed(&stream, EVENT_MARIADB_ANNOTATE, 0, "00") == (gib < 16));
    }
    assert_contains(stream.error->message, "16 GiB");
    stream_close(&stream);
}
END_TEST

START_TEST(test_a_huge_file_number_gives_a_small_ts) {
    Stream stream;
    stream_open(&stream, 2000000000, 1000);
    uint64_t ts = feed_insert(&stream);
    ck_assert_uint_lt(ts, INT64_MAX);
    g_autoptr(Pb__Mark) mark = decoder_mark(stream.decoder);
    g_autofree char *place = binlog_ts_describe(mark, ts);
    ck_assert_str_eq(place, "binlog.2000000000:1000");
    ck_assert_str_eq(mark->gtids, "0-1-7");
    stream_close(&stream);
}
END_TEST

UNIT_SUITE(binlog_decoder, test_a_flipped_bit_fails_the_checksum, test_an_unknown_event_is_refused,
           test_an_ignorable_event_is_passed, test_an_incident_is_refused_even_if_ignorable,
           test_an_event_cut_anywhere_is_refused, test_a_short_body_is_refused, test_offsets_go_on_past_4_gib,
           test_an_offset_too_large_for_a_ts_is_refused, test_a_huge_file_number_gives_a_small_ts)
