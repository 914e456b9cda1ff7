/* ringfeed_meta.lane: which rows are in the target although their table's progress has not passed them.
 *
 * A window's lanes are recorded first, empty. Each lane then fills its record with its rows' positions, in
 * the transaction that writes those rows. The commit that moves the progress past them deletes the records.
 * After a fault in between, the listed rows are left out, however the rest are then cut into windows. */
#pragma once

#include "sinks/mysql/session.h"

LaneLedger *lane_ledger_new(void);
void lane_ledger_free(LaneLedger *ledger);

/* After the progress has been read. It deletes the empty records, which fences lanes that should be dead. */
bool meta_lanes_load(Session *session, SinkState *state, GError **error);
/* Reads one table's records again, after another appliance has written it. Its lanes have all ended. */
bool meta_lanes_reload(Session *session, const SinkTable *table, GError **error);

/* Commits `count` empty records, and spends a version of the table's progress on that. */
bool meta_lanes_open(Session *session, Window *window, ProgressMove *move, unsigned count, GError **error);
/* Queues the compare-and-set that fills a record. `positions` rise. */
bool meta_lanes_queue_claim(Session *session, const ProgressMove *move, unsigned lane,
                            const GArray *positions, GError **error);
/* Takes over `positions`, which rise: the rows of every lane that has committed. */
void meta_lanes_note(MysqlSink *sink, const SinkTable *table, GArray *positions);

/* The positions that are listed for the table, or NULL. Valid while the table stays with this session. */
const GArray *meta_lanes_applied(MysqlSink *sink, const SinkTable *table);
bool positions_contain(const GArray *positions, Position position);

/* If the move passes every listed row: the first deletes the records, and the second follows its commit. */
bool meta_lanes_queue_close(Session *session, Window *window, const ProgressMove *move, GError **error);
void meta_lanes_forget(MysqlSink *sink, const ProgressMove *move);
