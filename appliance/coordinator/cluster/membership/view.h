/* The loop's copy of the watched keys. Pure. */
#pragma once

#include "appliance/coordinator/cluster/membership/watcher.h"

/* Read-only for others. */
typedef struct {
    GTree *entries;     /* EtcdEntry, by key. */
    GPtrArray *members; /* Pb__Member, by id. */
    char *elected;      /* NULL if none is. */
    int64_t revision;   /* 0 before the first news. */
    uint64_t losses;    /* How often etcd has turned out to have lost data. */
    char identity[2 * IDENTITY_BYTES + 1];
} View;

void view_init(View *view);
void view_clear(View *view);

/* Takes the entries out of `news`, and adds a copy of each key that has changed to the set `changed`. */
void view_apply(View *view, ViewNews *news, GHashTable *changed);

const EtcdEntry *view_get(const View *view, const char *key);
/* The caller frees the array. */
GPtrArray *view_list(const View *view, const char *prefix);
