/* tidb-speed REGIONS ROWS: how fast one core takes resolved-ts and decodes rows.
 * Prints "NAME COUNT-A-SECOND" for each case. */
#include "appliance/sources/mount.h"
#include "appliance/sources/tikv/chunk_writer.h"
#include "appliance/sources/tikv/codec/keys.h"
#include "appliance/sources/tikv/feed/frontier.h"
#include "proto/row.h"
#include "tests/unit/tidb_sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    CHUNK_ROWS = 1000,
    TEXT_BYTES = 119,
    PAD_BYTES = 59,
    COUNT_MAX = 1000000000,
};

/* Of CPU time, which other work on the machine disturbs less than the wall clock. */
static double per_second_since(clock_t start, uint64_t count) {
    return (double)count * CLOCKS_PER_SEC / (double)MAX(clock() - start, 1);
}

/* Every region in turn, in no order and each with a ts of its own, and the frontier is read after each.
 * TiKV's batches share a ts, which is easier. */
static double frontier_updates_per_s(size_t regions) {
    const uint64_t rounds = 50;
    g_autoptr(Frontier) frontier = frontier_new(slice_of(NULL, 0), slice_of(NULL, 0), 1);
    g_autoptr(GRand) chance = g_rand_new_with_seed(1);
    g_autofree FrontierPart **parts = g_new0(FrontierPart *, regions);
    FrontierPart *last = frontier_first(frontier);
    parts[0] = last;
    for (size_t i = 1; i < regions; i++) {
        uint64_t key = GUINT64_TO_BE(i);
        last = frontier_split(frontier, last, slice_of(&key, sizeof key));
        size_t other = (size_t)g_rand_int_range(chance, 0, (int32_t)i + 1);
        parts[i] = parts[other];
        parts[other] = last;
    }
    uint64_t ts = 1;
    clock_t start = clock();
    for (uint64_t round = 0; round < rounds; round++) {
        for (size_t i = 0; i < regions; i++) {
            frontier_advance(frontier, parts[i], ++ts);
            if (frontier_ts(frontier) != (ts > regions ? ts - regions + 1 : 1))
                g_error("the frontier is wrong");
        }
    }
    return per_second_since(start, rounds * regions);
}

static void add_digits(Buffer *out, size_t count) {
    for (size_t i = 0; i < count; i++)
        buffer_add_byte(out, (uint8_t)g_random_int_range('0', '9' + 1));
}

/* The columns 2, 3 and 4: a number of two bytes and two strings. */
static void add_format_1(Buffer *out) {
    const uint8_t number[] = {8, 4, 8, 0x80, 0x10};
    const uint8_t text_head[] = {8, 6, 2, 2 * TEXT_BYTES, 1};
    const uint8_t pad_head[] = {8, 8, 2, 2 * PAD_BYTES};
    buffer_add(out, number, sizeof number);
    buffer_add(out, text_head, sizeof text_head);
    add_digits(out, TEXT_BYTES);
    buffer_add(out, pad_head, sizeof pad_head);
    add_digits(out, PAD_BYTES);
}

static void add_format_2(Buffer *out) {
    const uint8_t head[] = {0x80, 0, 3, 0, 0, 0, 2, 3, 4};
    const uint16_t ends[] = {2, 2 + TEXT_BYTES, 2 + TEXT_BYTES + PAD_BYTES};
    buffer_add(out, head, sizeof head);
    buffer_add(out, ends, sizeof ends);
    add_digits(out, ends[2]);
}

/* Inserts into sysbench's table. */
static void write_chunk(void (*add_value)(Buffer *), Buffer *out) {
    g_autoptr(TidbTable) table = sample_tidb_table(
        COLUMNS(COLUMN(1, T_INT IN_KEY), COLUMN(2, T_INT), COLUMN(3, T_VARCHAR), COLUMN(4, T_VARCHAR)),
        "'pk_is_handle':true");
    g_autoptr(TikvChunkWriter) writer = tikv_chunk_writer_new();
    for (uint64_t id = 1; id <= CHUNK_ROWS; id++) {
        g_auto(TidbKeyRange) keys = tidb_rows_range(table->id);
        uint64_t handle = GUINT64_TO_BE(id ^ TIDB_SIGN_BIT);
        buffer_add(&keys.start, &handle, sizeof handle);
        g_auto(Buffer) value = {0};
        add_value(&value);
        TikvRow row = {.key = buffer_slice(&keys.start), .value = buffer_slice(&value)};
        tikv_chunk_writer_add(writer, table, &row, (Position){id, 0});
    }
    tikv_chunk_writer_flush(writer, out);
}

static void mount_chunk(RowCursor *cursor, const Chunk *chunk, Buffer *rows) {
    g_autoptr(GError) error = NULL;
    rows->size = 0;
    bool is_sound = row_cursor_open(cursor, chunk, (Position){0, 0}, &error);
    for (size_t i = 0; is_sound && i < CHUNK_ROWS; i++)
        is_sound = row_cursor_mount(cursor, 0, rows, &error);
    if (!is_sound)
        g_error("%s", error->message);
    if (rows->size < CHUNK_ROWS * (sizeof(RowHeader) + TEXT_BYTES + PAD_BYTES))
        g_error("the rows lack their values");
}

/* From a stored chunk to typed rows, as the broker does it. */
static double rows_per_s(void (*add_value)(Buffer *), uint64_t count) {
    g_auto(Buffer) stored = {0};
    write_chunk(add_value, &stored);
    Slice rest = buffer_slice(&stored);
    Chunk chunk;
    if (!chunk_next(&rest, &chunk))
        g_error("no chunk was written");
    Mounter *mounter = mounter_new();
    RowCursor *cursor = row_cursor_new(mounter);
    g_auto(Buffer) rows = {0};
    uint64_t done = 0;
    clock_t start = clock();
    for (; done < count; done += CHUNK_ROWS)
        mount_chunk(cursor, &chunk, &rows);
    double rate = per_second_since(start, done);
    row_cursor_free(cursor);
    mounter_free(mounter);
    return rate;
}

int main(int count, char **arguments) {
    guint64 regions = 0;
    guint64 rows = 0;
    if (count != 3 || !g_ascii_string_to_unsigned(arguments[1], 10, 1, COUNT_MAX, &regions, NULL) ||
        !g_ascii_string_to_unsigned(arguments[2], 10, 1, COUNT_MAX, &rows, NULL)) {
        fprintf(stderr, "usage: tidb-speed REGIONS ROWS, each from 1 to %d\n", COUNT_MAX);
        return EXIT_FAILURE;
    }
    printf("frontier %.0f\n", frontier_updates_per_s(regions));
    printf("format-1 %.0f\n", rows_per_s(add_format_1, rows));
    printf("format-2 %.0f\n", rows_per_s(add_format_2, rows));
    return EXIT_SUCCESS;
}
