#pragma once

#include "proto/message.h"

/* Opens the port at which the other appliances reach this one's roles, and the sockets over which its
 * connections are passed on. Fills in their part of `cluster`, for the life of the process. */
bool peer_port_open(Pb__ClusterSettings *cluster, GError **error);
