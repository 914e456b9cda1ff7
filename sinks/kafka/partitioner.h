/* Gives one table's rows the numbers that TiCDC would, which modulo the count of partitions say where they
 * go. Pure. */
#pragma once

#include "sinks/codec/codec.h"
#include "sinks/kafka/dispatch.h"

typedef struct Partitioner Partitioner;

/* The names are the source's. A rule that names an index must list its columns. */
Partitioner *partitioner_new(const PartitionRule *rule, const char *database, const char *table,
                             const Pb__Table *definition, GError **error);
void partitioner_free(Partitioner *partitioner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Partitioner, partitioner_free)

/* The columns that it goes by, as uint32_t indexes. */
const GArray *partitioner_columns(const Partitioner *partitioner);
/* Uses the encoder's scratch. */
bool partitioner_number(Partitioner *partitioner, Encoder *encoder, const Row *row, uint64_t *number,
                        GError **error);
