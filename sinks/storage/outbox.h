/* Gathers each table's records into files, and writes those on threads of its own, in order for each table.
 * A file is closed when it is full, when memory is short, or by a flush. Any thread may call.
 *
 * After one write has failed, nothing more is written, and every call fails with that error. */
#pragma once

#include "sinks/storage/journal.h"
#include "sinks/storage/settings.h"

typedef struct Outbox Outbox;

/* Both must outlive it. */
Outbox *outbox_new(const StorageSettings *settings, Journal *journal);
/* Makes every call fail from now on. It does not block. */
void outbox_abandon(Outbox *outbox);
/* Waits for the writes under way, and throws the rest away. */
void outbox_free(Outbox *outbox);

typedef struct {
    const char *folder; /* The table's. */
    uint64_t version;
    Slice header; /* What a new file starts with. */
} Destination;

/* How many more bytes make the table's file full. */
size_t outbox_room(Outbox *outbox, const Destination *destination);
/* Copies whole records. Waits while the memory limit is reached. */
bool outbox_add(Outbox *outbox, const Destination *destination, Slice records, GError **error);
/* Gives the progress to the journal once all that has been added for the folder is durable. */
void outbox_add_progress(Outbox *outbox, const char *folder, const char *span, const Progress *progress);

/* Returns once all that was added before, for this table's folder or with NULL for all, is durable. */
bool outbox_flush(Outbox *outbox, const char *folder, GError **error);
