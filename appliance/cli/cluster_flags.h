/* The flags with which `serve` joins a cluster. */
#pragma once

#include "proto/message.h"

/* Ends with an empty entry. */
const GOptionEntry *cluster_flags_entries(void);
/* After parsing, and after api_flags_read. Without --etcd it leaves settings->cluster NULL. What it leaves
 * there lives as long as the process. */
bool cluster_flags_read(Pb__Settings *settings, GError **error);
