/* What an ALTER does to a table, told by the definitions before and after it. Pure. */
#pragma once

#include "proto/definition.h"

typedef struct {
    const Pb__Definition *before;
    const Pb__Definition *after;
    /* The columns that it renames, which the definitions would show as one dropped and another added. */
    const char *lineage;
    bool resets_values; /* A column of both definitions has other values after it. */
} Change;

/* Whether the table looks as it would after the change. Never so for one that resets values. */
bool change_is_in(const Change *change, const Pb__Definition *definition);
/* Whether the two have the same effect, however they were written. */
bool change_equal(const Change *left, const Change *right);
Pb__Definition *change_apply(const Change *change, const Pb__Definition *definition);

/* Whether one table can take the rows from before it and those from after it. */
bool change_can_overlap(const Change *change);
/* Whether the source's own statement is the one to run on a table with this definition. */
bool change_keeps_statement(const Change *change, const Pb__Definition *definition);

/* The column of `after` at this index if the change adds it, or NULL. */
const Pb__TablePart *change_added_column(const Change *change, size_t index);
/* The first column that it fills anew with values that differ from shard to shard, or NULL. */
const Pb__TablePart *change_varying_column(const Change *change);

/* An ALTER that takes `table` from one definition to the other, and leaves alone all else in `present`, which
 * is what it really has. NULL if there is nothing to do. */
char *change_alter_text(const Change *change, const Pb__Definition *present, const char *table);
