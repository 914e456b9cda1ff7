#include "appliance/puller/turns.h"

#include "appliance/sources/source.h"

struct Turns {
    unsigned at_once;
    GMutex lock;
    GHashTable *lines; /* By route. */
};

struct TurnLine {
    Turns *turns;
    GCond moved;
    uint64_t came;
    uint64_t left;
};

Turns *turns_new(unsigned at_once) {
    Turns *turns = g_new0(Turns, 1);
    turns->at_once = at_once;
    turns->lines = g_hash_table_new(g_str_hash, g_str_equal);
    return turns;
}

static TurnLine *line_for(Turns *turns, const char *route) {
    TurnLine *line = g_hash_table_lookup(turns->lines, route);
    if (line == NULL) {
        line = g_new0(TurnLine, 1);
        line->turns = turns;
        g_hash_table_insert(turns->lines, g_strdup(route), line);
    }
    return line;
}

TurnLine *turn_await(Turns *turns, const char *source_uri) {
    g_autofree char *route = source_route(source_uri);
    g_mutex_lock(&turns->lock);
    TurnLine *line = line_for(turns, route == NULL ? "" : route);
    uint64_t place = line->came++;
    while (place >= line->left + turns->at_once)
        g_cond_wait(&line->moved, &turns->lock);
    g_mutex_unlock(&turns->lock);
    return line;
}

void turn_end(TurnLine *line) {
    g_mutex_lock(&line->turns->lock);
    line->left++;
    g_cond_broadcast(&line->moved);
    g_mutex_unlock(&line->turns->lock);
}
