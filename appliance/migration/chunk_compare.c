#include "appliance/migration/chunk_compare.h"

#include "appliance/migration/row_digest.h"

enum {
    LISTED_ROWS_MAX = 250000,
    BUCKET_COUNT = 4096,
    FIRST_DOCUMENT_FIELD = 2,
};

typedef struct {
    uint64_t counts[SIDE_COUNT];
    uint64_t sums[SIDE_COUNT]; /* Modulo 2^64. */
} Checksums;

typedef struct {
    TablePair *pair;
    Slice where;
    DifferenceHandler handler;
    void *context;
} Comparison;

static void add_rows_sql(const TableSide *side, Slice where, Buffer *sql) {
    buffer_printf(sql, " FROM %s WHERE ", side->from);
    buffer_add_slice(sql, where);
}

static void add_checksum_sql(TableSide *side, Slice where, bool by_bucket, Buffer *sql) {
    buffer_printf(sql, "%sCOUNT(*),IFNULL(SUM(%s),0),", side->select, buffer_text(&side->digest));
    if (by_bucket)
        buffer_printf(sql, "%s MOD %d", buffer_text(&side->identity), BUCKET_COUNT);
    else
        buffer_add_byte(sql, '0');
    add_rows_sql(side, where, sql);
    buffer_add_text(sql, by_bucket ? " GROUP BY 3" : "");
}

static uint64_t wrapped_number(const char *digits) {
    uint64_t number = 0;
    for (; g_ascii_isdigit(*digits); digits++)
        number = number * 10 + (uint64_t)(*digits - '0');
    return number;
}

static void note_checksums(DbRows *rows, size_t side, Checksums *checksums) {
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        Checksums *bucket = &checksums[db_number(row[2]) % BUCKET_COUNT];
        bucket->counts[side] += db_number(row[0]);
        bucket->sums[side] += wrapped_number(row[1]);
    }
}

static bool add_shard_checksums(TableSide *shard, Slice where, bool by_bucket, Checksums *checksums,
                                GError **error) {
    g_auto(Buffer) sql = {0};
    add_checksum_sql(shard, where, by_bucket, &sql);
    g_autoptr(DbRows) rows = table_side_stream(shard, buffer_slice(&sql), error);
    if (rows == NULL)
        return false;
    note_checksums(rows, DB_SOURCE, checksums);
    return db_errno(shard->db) == 0 ? table_side_require_whole_values(shard, error)
                                    : db_fail(shard->db, error);
}

/* Fills in one Checksums, or one for each bucket. */
static bool read_checksums(const Comparison *comparison, bool by_bucket, Checksums *checksums,
                           GError **error) {
    Buffer sql[SIDE_COUNT] = {0};
    DbRows *results[SIDE_COUNT] = {0};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        add_checksum_sql(&comparison->pair->sides[side], comparison->where, by_bucket, &sql[side]);
    bool is_read = table_pair_query(comparison->pair, sql, results, error);
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        if (is_read)
            note_checksums(results[side], side, checksums);
        mysql_free_result(results[side]);
        buffer_free(&sql[side]);
    }
    for (size_t i = 1; is_read && i < table_pair_side_count(comparison->pair, DB_SOURCE); i++)
        is_read = add_shard_checksums(table_pair_side(comparison->pair, DB_SOURCE, i), comparison->where,
                                      by_bucket, checksums, error);
    return is_read;
}

static uint64_t row_count(const Checksums *checksums) {
    return MAX(checksums->counts[DB_SOURCE], checksums->counts[DB_TARGET]);
}

/* The sums leave documents out. */
static bool may_differ(const TablePair *pair, const Checksums *checksums) {
    if (pair->sides[DB_SOURCE].documents.size > 0)
        return row_count(checksums) > 0;
    return checksums->counts[DB_SOURCE] != checksums->counts[DB_TARGET] ||
           checksums->sums[DB_SOURCE] != checksums->sums[DB_TARGET];
}

static uint64_t digest_of(DbRows *rows, MYSQL_ROW row) {
    const unsigned long *sizes = mysql_fetch_lengths(rows);
    uint64_t digest = db_number(row[1]);
    for (unsigned field = FIRST_DOCUMENT_FIELD; field < mysql_num_fields(rows); field++)
        digest = document_digest(digest, slice_of(row[field], sizes[field]));
    return digest;
}

/* The rows are streamed, since documents may be large. */
static bool list_rows(TableSide *side, DbSide which, Slice where, GArray *entries, GError **error) {
    g_auto(Buffer) sql = {0};
    buffer_printf(&sql, "%s%s,%s%s", side->select, buffer_text(&side->identity), buffer_text(&side->digest),
                  buffer_text(&side->documents));
    add_rows_sql(side, where, &sql);
    g_autoptr(DbRows) rows = table_side_stream(side, buffer_slice(&sql), error);
    if (rows == NULL)
        return false;
    for (MYSQL_ROW row = NULL; (row = mysql_fetch_row(rows)) != NULL;) {
        uint64_t digest = digest_of(rows, row);
        Difference entry = {.identity = db_number(row[0]),
                            .digest_gap = which == DB_SOURCE ? digest : -digest};
        entry.counts[which] = 1;
        g_array_append_val(entries, entry);
    }
    return db_errno(side->db) == 0 ? table_side_require_whole_values(side, error) : db_fail(side->db, error);
}

static int by_identity(const void *first, const void *second) {
    uint64_t left = ((const Difference *)first)->identity;
    uint64_t right = ((const Difference *)second)->identity;
    return (left > right) - (left < right);
}

/* Adds up the entries of each identity, and keeps those that do not cancel out. */
static void reduce_to_differences(GArray *entries) {
    g_array_sort(entries, by_identity);
    guint kept = 0;
    for (guint next = 0; next < entries->len;) {
        Difference total = {.identity = g_array_index(entries, Difference, next).identity};
        for (; next < entries->len && g_array_index(entries, Difference, next).identity == total.identity;
             next++) {
            const Difference *entry = &g_array_index(entries, Difference, next);
            total.counts[DB_SOURCE] += entry->counts[DB_SOURCE];
            total.counts[DB_TARGET] += entry->counts[DB_TARGET];
            total.digest_gap += entry->digest_gap;
        }
        if (total.digest_gap != 0 || total.counts[DB_SOURCE] != total.counts[DB_TARGET])
            g_array_index(entries, Difference, kept++) = total;
    }
    g_array_set_size(entries, kept);
}

/* `buckets` lists their numbers, or is NULL for all the rows. */
static bool list_buckets(const Comparison *comparison, DbSide which, const char *buckets, GArray *entries,
                         GError **error) {
    for (size_t i = 0; i < table_pair_side_count(comparison->pair, which); i++) {
        TableSide *side = table_pair_side(comparison->pair, which, i);
        g_auto(Buffer) where = {0};
        buffer_add_slice(&where, comparison->where);
        if (buckets != NULL)
            buffer_printf(&where, " AND %s MOD %d IN (%s)", buffer_text(&side->identity), BUCKET_COUNT,
                          buckets);
        if (!list_rows(side, which, buffer_slice(&where), entries, error))
            return false;
    }
    return true;
}

static bool compare_rows(const Comparison *comparison, const char *buckets, GError **error) {
    TablePair *pair = comparison->pair;
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Difference));
    if (!list_buckets(comparison, DB_SOURCE, buckets, entries, error) ||
        !list_buckets(comparison, DB_TARGET, buckets, entries, error))
        return false;
    reduce_to_differences(entries);
    return entries->len == 0 ||
           comparison->handler(comparison->context, pair, comparison->where, entries, error);
}

/* For a chunk too large to list: its rows are dealt into buckets, and only those that differ are listed. */
static bool compare_by_bucket(const Comparison *comparison, GError **error) {
    g_autoptr(GArray) array = g_array_new(false, true, sizeof(Checksums));
    g_array_set_size(array, BUCKET_COUNT);
    Checksums *checksums = &g_array_index(array, Checksums, 0);
    if (!read_checksums(comparison, true, checksums, error))
        return false;
    g_auto(Buffer) buckets = {0};
    uint64_t rows = 0;
    for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
        if (!may_differ(comparison->pair, &checksums[bucket]))
            continue;
        buffer_printf(&buckets, "%s%zu", rows == 0 ? "" : ",", bucket);
        rows += row_count(&checksums[bucket]);
        if (rows < LISTED_ROWS_MAX)
            continue;
        if (!compare_rows(comparison, buffer_text(&buckets), error))
            return false;
        buckets.size = 0;
        rows = 0;
    }
    return rows == 0 || compare_rows(comparison, buffer_text(&buckets), error);
}

bool chunk_compare(TablePair *pair, Slice where, DifferenceHandler handler, void *context,
                   uint64_t *source_rows, GError **error) {
    Comparison comparison = {pair, where, handler, context};
    Checksums checksums = {0};
    if (!read_checksums(&comparison, false, &checksums, error))
        return false;
    *source_rows = checksums.counts[DB_SOURCE];
    if (!may_differ(pair, &checksums))
        return true;
    if (row_count(&checksums) > LISTED_ROWS_MAX)
        return compare_by_bucket(&comparison, error);
    return compare_rows(&comparison, NULL, error);
}

static void add_condition(TableSide *side, Slice where, const Difference *differences, size_t count,
                          Buffer *sql) {
    buffer_add_slice(sql, where);
    buffer_printf(sql, " AND %s IN (", buffer_text(&side->identity));
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(sql, i == 0 ? "" : ",");
        buffer_add_uint(sql, differences[i].identity);
    }
    buffer_add_byte(sql, ')');
}

void differences_add_sql(TableSide *side, Slice where, const Difference *differences, size_t count,
                         Buffer *sql) {
    buffer_add_text(sql, " WHERE ");
    add_condition(side, where, differences, count, sql);
}

bool differences_compare_again(TablePair *pair, Slice where, const Difference *differences, size_t count,
                               bool *remain, GError **error) {
    g_autoptr(GArray) entries = g_array_new(false, false, sizeof(Difference));
    for (DbSide side = 0; side < (DbSide)SIDE_COUNT; side++) {
        g_auto(Buffer) condition = {0};
        add_condition(&pair->sides[side], where, differences, count, &condition);
        if (!list_rows(&pair->sides[side], side, buffer_slice(&condition), entries, error))
            return false;
    }
    reduce_to_differences(entries);
    *remain = entries->len > 0;
    return true;
}
