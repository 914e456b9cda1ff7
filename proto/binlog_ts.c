#include "proto/binlog_ts.h"

#include "proto/tso.h"

#include <inttypes.h>

#define OFFSET_MASK ((UINT64_C(1) << BINLOG_OFFSET_BITS) - 1)

/* Leaves as many files again before a ts would need a sign bit. */
#define PLAIN_FILE_NUMBER_MAX (UINT32_C(1) << (62 - BINLOG_OFFSET_BITS))

bool binlog_file_number(const char *file, uint32_t *number) {
    const char *dot = strrchr(file, '.');
    guint64 value = 0;
    if (dot == NULL || !g_ascii_string_to_unsigned(dot + 1, 10, 0, UINT32_MAX, &value, NULL))
        return false;
    *number = (uint32_t)value;
    return true;
}

uint64_t binlog_ts_base(uint32_t file_number, uint64_t after_ts) {
    if (after_ts == 0 && file_number <= PLAIN_FILE_NUMBER_MAX)
        return 0;
    uint64_t next_file_start = (after_ts | OFFSET_MASK) + 1;
    return next_file_start - binlog_ts(0, file_number, 0);
}

char *binlog_ts_file(const Pb__Mark *mark, uint64_t ts) {
    uint32_t number = 0;
    if (!binlog_file_number(mark->file, &number))
        return g_strdup(mark->file);
    /* Counted from the mark's file, because the top bits of a huge number are not in the ts. */
    int64_t files_later =
        (int64_t)(ts >> BINLOG_OFFSET_BITS) - (int64_t)((mark->ts + 1) >> BINLOG_OFFSET_BITS);
    int stem_size = (int)(strrchr(mark->file, '.') - mark->file);
    return g_strdup_printf("%.*s.%06" PRId64, stem_size, mark->file, number + files_later);
}

uint64_t binlog_ts_offset(uint64_t ts) {
    return ts & OFFSET_MASK;
}

char *binlog_ts_describe(const Pb__Mark *mark, uint64_t ts) {
    if (mark_is_tso(mark))
        return g_strdup_printf("%" PRIu64, ts);
    g_autofree char *file = binlog_ts_file(mark, ts);
    return g_strdup_printf("%s:%" PRIu64, file, binlog_ts_offset(ts));
}
