#include "appliance/collector/spread/stragglers.h"

typedef struct {
    uint32_t index;
    const PeerLink *link;
    int64_t ends_ms;
} Straggler;

struct Stragglers {
    GArray *all;
};

Stragglers *stragglers_new(void) {
    Stragglers *stragglers = g_new(Stragglers, 1);
    stragglers->all = g_array_new(false, false, sizeof(Straggler));
    return stragglers;
}

void stragglers_add(Stragglers *stragglers, uint32_t index, const PeerLink *link, int64_t now_ms) {
    Straggler straggler = {index, link, now_ms + STRAGGLER_WAIT_MS};
    g_array_append_val(stragglers->all, straggler);
}

void stragglers_on_link_end(Stragglers *stragglers, const PeerLink *link, bool has_stopped) {
    for (guint i = stragglers->all->len; i > 0; i--) {
        Straggler *straggler = &g_array_index(stragglers->all, Straggler, i - 1);
        if (straggler->link != link)
            continue;
        straggler->link = NULL;
        if (has_stopped)
            g_array_remove_index_fast(stragglers->all, i - 1);
    }
}

bool stragglers_are_gone(Stragglers *stragglers, uint32_t index, int64_t now_ms) {
    bool are_gone = true;
    for (guint i = stragglers->all->len; i > 0; i--) {
        const Straggler *straggler = &g_array_index(stragglers->all, Straggler, i - 1);
        if (now_ms >= straggler->ends_ms)
            g_array_remove_index_fast(stragglers->all, i - 1);
        else if (straggler->index == index)
            are_gone = false;
    }
    return are_gone;
}
