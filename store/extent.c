/* Extents, and how many of their bytes are still needed. */
#include "store/internal.h"

enum {
    STEP_BYTES = 256 << 10
};

typedef struct {
    uint64_t ts; /* Of the mark that covered its last chunk. */
    uint64_t bytes_before;
} Step;

static Step *step_at(const Extent *extent, guint index) {
    return &g_array_index(extent->steps, Step, index);
}

Extent *extent_use(EventStore *store, uint32_t number) {
    Extent *extent = g_hash_table_lookup(store->extents, GUINT_TO_POINTER(number));
    if (extent == NULL) {
        extent = g_new(Extent, 1);
        *extent = (Extent){.number = number, .steps = g_array_new(false, false, sizeof(Step))};
        g_hash_table_insert(store->extents, GUINT_TO_POINTER(number), extent);
        garbage_add_extent(store->garbage, number);
    }
    extent->uses++;
    store->floors_have_moved = true;
    return extent;
}

void extent_let_go(EventStore *store, Extent *extent) {
    store->floors_have_moved = true;
    if (--extent->uses > 0)
        return;
    g_array_append_val(store->ended_extents, extent->number);
    g_hash_table_remove(store->extents, GUINT_TO_POINTER(extent->number));
}

void extent_free(Extent *extent) {
    g_array_unref(extent->steps);
    g_free(extent);
}

void extent_load_step(Extent *extent, uint64_t ts, uint64_t bytes) {
    Step step = {ts, extent->total_bytes};
    g_array_append_val(extent->steps, step);
    extent->total_bytes += bytes;
}

/* Only whole steps are stored, so a reopened store may count one too few. */
void extent_count(EventStore *store, Extent *extent, uint64_t ts, uint64_t bytes) {
    if (!extent->is_step_open)
        extent_load_step(extent, ts, 0);
    Step *step = step_at(extent, extent->steps->len - 1);
    step->ts = ts;
    extent->total_bytes += bytes;
    store->backlog_bytes += bytes;
    uint64_t step_bytes = extent->total_bytes - step->bytes_before;
    extent->is_step_open = step_bytes < STEP_BYTES;
    if (extent->is_step_open)
        return;
    size_key_write(&store->key, extent->number, ts);
    store_put(store, slice_of(&step_bytes, sizeof step_bytes));
}

static guint first_step_after(const Extent *extent, uint64_t ts) {
    guint low = 0;
    guint high = extent->steps->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (step_at(extent, middle)->ts <= ts)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint64_t extent_bytes_after(const Extent *extent, uint64_t ts) {
    guint first = first_step_after(extent, ts);
    return first == extent->steps->len ? 0 : extent->total_bytes - step_at(extent, first)->bytes_before;
}

static void forget_floor(void *number, void *extent, void *unused) {
    (void)number, (void)unused;
    ((Extent *)extent)->floor_ts = UINT64_MAX;
}

static void lower_floors(void *number, void *stream, void *unused) {
    (void)number, (void)unused;
    for (guint i = 0; i < ((const Stream *)stream)->legs->len; i++) {
        Extent *extent = stream_leg(stream, i)->extent;
        extent->floor_ts = MIN(extent->floor_ts, stream_leg_floor(stream, i));
    }
}

static void count_above_floor(void *number, void *value, void *store) {
    (void)number;
    Extent *extent = value;
    g_array_remove_range(extent->steps, 0, first_step_after(extent, extent->floor_ts));
    extent->is_step_open = extent->is_step_open && extent->steps->len > 0;
    ((EventStore *)store)->backlog_bytes += extent_bytes_after(extent, extent->floor_ts);
}

void extents_settle(EventStore *store) {
    if (!store->floors_have_moved)
        return;
    store->floors_have_moved = false;
    store->backlog_bytes = 0;
    g_hash_table_foreach(store->extents, forget_floor, NULL);
    g_hash_table_foreach(store->streams, lower_floors, NULL);
    g_hash_table_foreach(store->extents, count_above_floor, store);
}
