/* The outcome of a diagnosis: the bottleneck, its evidence and the next step. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    /* Nothing is in the way. */
    FINDING_HEALTHY,
    FINDING_FINISHED,
    FINDING_PAUSED,
    FINDING_STARTING,
    /* Something is, from here on. */
    FINDING_MOVING,
    FINDING_COPY,
    FINDING_SCAN,
    FINDING_SHARD_LOCK,
    FINDING_SYNC_POINT,
    FINDING_SOURCE,
    FINDING_PULLER,
    FINDING_STORE_DISK,
    FINDING_BARRIER,
    FINDING_LOCKED_TABLE,
    FINDING_SLOW_TABLE,
    FINDING_SINK,
    FINDING_REDO,
    FINDING_VOLUME,
    FINDING_PROCESS,
    FINDING_UNPLACED,
    FINDING_UNREACHABLE,
    FINDING_NO_LEASE,
    FINDING_FAILED,
} FindingKind;

typedef struct {
    FindingKind kind;
    const char *stage; /* Of the pipeline, where the bottleneck is; NULL if it is in none. */
    char *summary;
    GPtrArray *evidence;
    char *next_step;
} Finding;

/* The summary is one sentence. */
Finding *finding_new(FindingKind kind, const char *stage, const char *format, ...) G_GNUC_PRINTF(3, 4);
void finding_free(Finding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finding, finding_free)

void finding_add(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Sets the next step, and returns the finding. */
Finding *finding_advise(Finding *finding, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Takes the error as evidence, and its hint, if it has one, as the next step. Returns the finding. */
Finding *finding_quote_error(Finding *finding, const char *error);

/* The word that the API, the metrics and the commands use. */
const char *finding_verdict(const Finding *finding);
/* "ok", "notice" (expected, and ends by itself or on command) or "problem". */
const char *finding_severity(const Finding *finding);
