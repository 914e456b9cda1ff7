/* TiCDC's CSV: a record for each row, without its terminator. It has no DDL and no watermarks. */
#pragma once

#include "sinks/codec/codec.h"

typedef struct {
    char delimiter[4];
    char quote; /* 0 for none: special bytes then get a backslash. */
    char *null;
    bool is_hex;
    bool has_commit_ts;
    bool has_old_values; /* The sink must then give each update as its two halves. */
    bool has_header;
} CsvOptions;

/* Its Codec.options are CsvOptions. */
extern const CodecOps csv_ops;

/* For a sink that must accept these parameters under another protocol too. */
bool csv_skip_parameters(Parameters *parameters, GError **error);
/* Appends the names of the fields. */
void csv_add_header(const CsvOptions *options, const Pb__Table *definition, Buffer *out);
