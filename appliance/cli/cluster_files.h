/* The files that the flags of a cluster name. They are checked at the start, since gRPC would say only that
 * it cannot connect. */
#pragma once

#include "proto/message.h"

/* Each path may be NULL. */
bool cluster_files_read_tls(const char *authority, const char *certificate, const char *key,
                            Pb__ClusterSettings *cluster, GError **error);
bool cluster_files_read_secret(const char *path, Pb__ClusterSettings *cluster, GError **error);
