/* TiCDC's schema files. Its consumer writes the columns out again to check the CRC, so the text must be
 * what Go's JSON encoder gives, byte for byte. */
#pragma once

#include "proto/message.h"

typedef struct {
    const char *database;
    const char *table; /* Empty for a database. */
    uint64_t version;
    Slice query;                 /* UTF-8; empty if no DDL caused the file. */
    int action;                  /* TiDB's number for the DDL. */
    const Pb__Table *definition; /* NULL in a DDL's file: only rows tell a table's columns. */
} SchemaFile;

void schema_file_print(const SchemaFile *file, Buffer *out);
/* It depends only on the names and the columns. */
uint32_t schema_file_crc(const SchemaFile *file);
