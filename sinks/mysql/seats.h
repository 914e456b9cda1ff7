/* In a cluster, each connection of a changefeed holds a seat: a named lock, with a number. That lets a later
 * run find them all without a privilege, and the server gives a seat up with its connection. `changefeed` is
 * a SQL literal. */
#pragma once

#include "sinks/mysql/client/db.h"

typedef struct {
    unsigned number;
    uint64_t connection;
} Seat;

/* Takes the first free one, for as long as the connection lasts. */
bool seat_take(Db *db, const char *changefeed, GError **error);
/* Those that other connections hold. */
GArray *seats_list(Db *db, const char *changefeed, GError **error);
/* Kills the connection if it still has that seat. The server may take a while to end it. */
bool seat_kill(Db *db, const char *changefeed, Seat seat, GError **error);
