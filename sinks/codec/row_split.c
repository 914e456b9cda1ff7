#include "sinks/codec/row_split.h"

static bool is_listed(size_t index, const uint32_t *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (columns[i] == index)
            return true;
    }
    return false;
}

bool row_changes_columns(const Row *row, const uint32_t *columns, size_t count) {
    Slice before = row->before;
    Slice after = row->after;
    Cell old;
    Cell new;
    size_t left = row->header.kind == ROW_UPDATE ? count : 0;
    for (size_t i = 0; left > 0 && cell_next(&before, &old) && cell_next(&after, &new); i++) {
        if (!is_listed(i, columns, count))
            continue;
        if (new.kind != CELL_ABSENT && !slice_equal(old.whole, new.whole))
            return true;
        left--;
    }
    return false;
}

bool row_has_all_columns(const Row *update) {
    Slice before = update->before;
    Slice after = update->after;
    Cell old;
    Cell new;
    while (cell_next(&before, &old) && cell_next(&after, &new)) {
        if (old.kind == CELL_ABSENT && new.kind == CELL_ABSENT)
            return false;
    }
    return true;
}
