#include "proto/place.h"

#include "proto/binlog_ts.h"
#include "proto/tso.h"

#include <inttypes.h>

char *place_after(const Pb__Mark *mark, uint64_t ts) {
    return binlog_ts_describe(mark, mark_is_tso(mark) ? ts : ts + 1);
}

char *place_of_mark(const Pb__Mark *mark) {
    return mark_is_tso(mark) ? place_after(mark, mark->ts)
                             : g_strdup_printf("%s:%" PRIu64, mark->file, mark->offset);
}
