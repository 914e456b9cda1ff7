/* Gathers the events of one binlog group until its end tells their fate. Rows that are rolled back, wholly or
 * to a savepoint, go no further; those of a prepared XA transaction wait and take the ts of their COMMIT. */
#pragma once

#include "appliance/sources/mysql/binlog_event.h"
#include "appliance/sources/mysql/cutter.h"
#include "appliance/sources/mysql/server_facts.h"

typedef struct {
    uint64_t ts;
    int64_t commit_time_us;
    Origin origin;      /* Its texts are borrowed until the group ends. */
    bool is_standalone; /* Its first statement ends it, unless that is BEGIN. */
    bool is_wanted;     /* If not, only its end and a PREPARE matter. */
} GroupStart;

typedef struct Transactions Transactions;

/* Borrows its arguments. */
Transactions *transactions_new(const ServerFacts *server, const char *spool_folder, Cutter *cutter);
void transactions_free(Transactions *transactions);
/* From a format event, since an upgraded server still has its older files. */
void transactions_set_server_version(Transactions *transactions, uint32_t version);

void transaction_begin(Transactions *transactions, GroupStart start);
bool transaction_is_open(const Transactions *transactions);
/* For a group that a crash of the source cut short. */
void transaction_abandon(Transactions *transactions);

/* Whether events of this type belong in a group. */
bool transaction_takes(uint8_t event_type);
/* `offset` is where the event starts in its file. */
bool transaction_add(Transactions *transactions, const BinlogEvent *event, uint64_t offset, GError **error);

/* Of the oldest XA transaction that is prepared and undecided, or 0. */
uint64_t transactions_oldest_prepared_ts(const Transactions *transactions);
