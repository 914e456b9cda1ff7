/* Statements that cost the server less than a multi-row INSERT does, for long lists of rows. Each is used
 * only where the server and the table allow it. docs/performance.md has what they were measured at. */
#pragma once

#include "sinks/mysql/writer.h"

/* Asks the server what it allows, once a session. Not inside a transaction. */
bool shapes_probe(Session *session, GError **error);

/* BINLOG: rows events, which the server neither parses nor converts. It fails on a missing row or a duplicate
 * key, and cannot overwrite. */
bool binlog_suits(const RowList *list);
bool binlog_insert(const RowList *list, GError **error);
bool binlog_update(const RowList *list, ColumnMask written, GError **error);
/* Makes the session ready for them. */
bool binlog_send_format(Session *session, GError **error);

/* LOAD DATA, from memory. */
bool load_data_suits(const RowList *list);
bool load_data_insert(const RowList *list, GError **error);

/* An UPDATE of many rows that picks each row's values by a binary search of the keys. */
bool searched_update_suits(const RowList *list, ColumnMask written);
bool searched_update(const RowList *list, ColumnMask written, GError **error);
