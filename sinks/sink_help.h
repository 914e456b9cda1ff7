/* What a sink may ask of the collector while it writes, since only the collector knows the rules and the
 * sources. The calls block, and come from any worker thread. */
#pragma once

#include "sinks/sink.h"

/* A value of a unique key. */
typedef struct {
    char *condition; /* In SQL, on the columns of the rows as the sink gets them. */
    char *shown;     /* For a person. */
} KeyValue;

typedef struct {
    char *shard; /* As name_shard gives it; NULL if none was found. */
    const KeyValue *key;
} Rival;

/* Rows that were logged without names reach the sink untouched by the row rules. It applies this to them once
 * it has named them. */
typedef struct LateFilter LateFilter;
struct LateFilter {
    Slice definition; /* Of the rows that come out. */
    bool (*apply)(LateFilter *filter, const Row *row, Buffer *out, GError **error);
    void (*free)(LateFilter *filter);
};

typedef struct SinkHelp SinkHelp;
struct SinkHelp {
    /* Whether some source has filters, under which its tables may overwrite. */
    bool has_filters;
    /* Whether the rules add this column to the table's rows, so that the source does not have it. */
    bool (*adds_column)(const SinkHelp *help, const SinkTable *table, const char *column);
    /* *filter stays NULL for a table without row rules. */
    bool (*make_filter)(const SinkHelp *help, const SinkTable *table, Slice definition, LateFilter **filter,
                        GError **error);
    /* The table with its source, for a message. The caller frees it. */
    char *(*name_shard)(const SinkHelp *help, const SinkTable *table);
    /* Asks the sources for another shard of the same target that has one of the keys (KeyValue) now. */
    bool (*find_rival)(const SinkHelp *help, const SinkTable *table, const GArray *keys, Rival *rival,
                       GError **error);
};
