/* How far each table's files go beyond the checkpoint, and what is left of the initial copy: a file beside
 * the checkpoint, holding a version byte and a packed Journal. It may trail the files, and never leads them.
 * Any thread may call, but only one at a time may load and save. */
#pragma once

#include "sinks/sink.h"

typedef struct Journal Journal;

Journal *journal_new(const char *checkpoint_path);
void journal_free(Journal *journal);

/* Fills in all but the checkpoint. */
bool journal_load(Journal *journal, SinkState *state, GError **error);
/* Takes in a new changefeed's state, or what new table rules add. The statements get versions from
 * `first_version` on: at most journal_versions_needed of them. */
void journal_add(Journal *journal, const SinkAddition *addition, uint64_t first_version);
uint64_t journal_versions_needed(const GArray *statements);

/* Call once the files that make this progress are durable. */
void journal_move(Journal *journal, const char *span, const Progress *to);
/* 0 unless the statement at this position is a planned one. */
uint64_t journal_planned_version(Journal *journal, Position position);
/* Call once the statement's files are durable. */
void journal_note_ddl(Journal *journal, Position position);
void journal_note_checkpoint(Journal *journal, const SinkCheckpoint *checkpoint);
bool journal_is_copying(Journal *journal);

/* Leaves out the tables that the saved checkpoint, at `saved_ts`, has passed. */
bool journal_save(Journal *journal, uint64_t saved_ts, GError **error);
