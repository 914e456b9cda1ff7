/* A table's definition as a set of parts that can be compared. It is cut from SHOW CREATE TABLE, so the
 * server has done the parsing, and one meaning has one spelling. */
#pragma once

#include "proto/message.h"
#include "proto/shard_group.pb-c.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__Definition, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__TablePart, message_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__ShardGroup, message_free)

enum {
    SHARD_GROUP_FORMAT = 1
};

/* For the repeated fields of a message that message_copy or an unpack function made. */
#define field_append(items, count, item)                                                                     \
    do {                                                                                                     \
        (items) = g_realloc_n((items), (count) + 1, sizeof(void *));                                         \
        (items)[(count)++] = (item);                                                                         \
    } while (0)
#define field_remove(items, count, index)                                                                    \
    memmove((items) + (index), (items) + (index) + 1, (--(count) - (index)) * sizeof(void *))

Pb__Definition *definition_new(void);
/* Leaves the columns' collations empty, since the text does not always tell them. */
Pb__Definition *definition_parse(const char *create_table);

/* These return text that the caller frees. */
char *definition_create_text(const Pb__Definition *definition, const char *table);
char *part_text(const Pb__TablePart *part);

static inline bool part_is_column(const Pb__TablePart *part) {
    return part->kind == PB__TABLE_PART__KIND__COLUMN;
}

bool part_equal(const Pb__TablePart *left, const Pb__TablePart *right);
/* The part that stands for the same thing, or NULL. Columns and options go by name, keys by what they are. */
Pb__TablePart *definition_find(const Pb__Definition *definition, const Pb__TablePart *like);
bool definition_has(const Pb__Definition *definition, const Pb__TablePart *part);
/* The order of the parts does not count. */
bool definition_equal(const Pb__Definition *left, const Pb__Definition *right);

/* Adds a copy, or replaces its like. A new column goes behind the one that it follows in `order`. */
void definition_put(Pb__Definition *definition, const Pb__TablePart *part, const Pb__Definition *order);
void definition_remove(Pb__Definition *definition, const Pb__TablePart *like);
/* Takes it out of the keys too. */
void definition_remove_column(Pb__Definition *definition, const char *quoted_name);
