/* The thread that reads the watched keys and follows their changes. It also finds the cluster's identity, and
 * passes on nothing before the secret has proved right. */
#pragma once

#include "appliance/coordinator/cluster/membership/shared.h"
#include "appliance/etcd/watch.h"

/* One of the arrays is set. */
typedef struct {
    GPtrArray *all;     /* EtcdEntry: every key. */
    GPtrArray *changes; /* EtcdChange: some whole revisions. */
    int64_t revision;
    char identity[2 * IDENTITY_BYTES + 1]; /* With `all`. */
} ViewNews;

void view_news_free(ViewNews *news);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ViewNews, view_news_free)

/* It pushes each ViewNews to `queue`, and wakes the loop. */
void watcher_start(Shared *shared, GAsyncQueue *queue);
