/* A DDL as the formats tell it: in UTF-8, and as one event for each table that it drops or renames. */
#pragma once

#include "sinks/codec/codec.h"

typedef void (*DdlEventHandler)(const DdlEvent *event, void *data);

/* Fails before the first event, if at all. */
bool ddl_events_each(const Codec *codec, const Pb__Ddl *ddl, uint64_t ts, DdlEventHandler handle, void *data,
                     GError **error);
/* A TRUNCATE that the source never ran, for a table whose copy starts over. */
void ddl_events_truncate(const char *span, uint64_t ts, DdlEventHandler handle, void *data);
