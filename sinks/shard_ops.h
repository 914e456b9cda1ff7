/* What the collector asks of a sink that merges tables. `whole` is the id of the changefeed with all its
 * sources, which meet in the records that the sink keeps under it. */
#pragma once

#include "proto/definition.h"
#include "sinks/sink.h"

typedef struct {
    char *id;
    int64_t seen_us;
    uint64_t era; /* Of the table rules under which its tables were put into their groups. */
} SavedSource;

/* A statement to try out. */
typedef struct {
    const Pb__Definition *before; /* NULL if the statement creates the table. */
    const Pb__Ddl *ddl;           /* It names the shadow table. */
    const char *table; /* The shard's own name, from which its server makes those of constraints. */
} ShadowWork;

typedef struct ShardOps {
    /* Between these, no other session writes a group or uses the shadow table. */
    bool (*enter)(void *session, const char *whole, GError **error);
    void (*leave)(void *session, const char *whole);

    /* Appends a SavedSource for each source that has begun. */
    bool (*read_sources)(void *session, const char *whole, GArray *sources, GError **error);
    bool (*write_source)(void *session, const char *whole, const SavedSource *source, GError **error);

    /* Appends the group of `target` if there is one; for NULL, all groups, or all that are open. */
    bool (*read_groups)(void *session, const char *whole, const char *target, bool only_open,
                        GPtrArray *groups, GError **error);
    /* One that is not merged and has no members is deleted. */
    bool (*write_group)(void *session, const char *whole, const Pb__ShardGroup *group, bool is_open,
                        GError **error);

    /* Gives NULL for a table that is missing. */
    bool (*describe)(void *session, const char *table, Pb__Definition **definition, GError **error);
    /* Creates it if it is missing, and returns its collation. */
    char *(*prepare_database)(void *session, const char *database, GError **error);
    char *(*shadow_name)(const char *whole);
    /* The definition that the statement leaves. */
    Pb__Definition *(*try_on_shadow)(void *session, const char *whole, const ShadowWork *work,
                                     GError **error);
    bool (*read_foreign_keys)(void *session, const GPtrArray *tables, GArray *keys, GError **error);

    /* Whether a DDL before this ts has been started and is not known to be done. */
    bool (*has_unsettled_ddl)(void *session, uint64_t before_ts, bool *has, GError **error);
    /* Deletes the records of DDL that have the position's ts and a lower ordinal. */
    bool (*forget_ddl)(void *session, Position before, GError **error);
} ShardOps;
