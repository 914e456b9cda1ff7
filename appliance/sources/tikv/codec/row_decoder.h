/* Reads the rows of one version of one table, in either of TiDB's formats. For one thread at a time. */
#pragma once

#include "proto/message.h"

enum {
    TIDB_COLUMN_ID_MAX = 1 << 20
};

typedef struct TidbDecoder TidbDecoder;

/* From a packed TidbLayout. NULL if that is damaged. */
TidbDecoder *tidb_decoder_new(Slice layout);
void tidb_decoder_free(TidbDecoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TidbDecoder, tidb_decoder_free)

/* What it was made from. */
Slice tidb_decoder_layout(const TidbDecoder *decoder);
const Pb__Table *tidb_decoder_table(const TidbDecoder *decoder);
/* The same, packed. */
Slice tidb_decoder_definition(const TidbDecoder *decoder);

/* Appends the row's image. After an error, some of it may have been appended. */
bool tidb_decoder_add_image(TidbDecoder *decoder, Slice key, Slice value, Buffer *out, GError **error);

/* Whether two values of one key differ in a column of a unique key. False if either is damaged. */
bool tidb_decoder_unique_differs(TidbDecoder *decoder, Slice key, Slice first, Slice second);
