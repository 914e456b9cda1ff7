#pragma once

#include "sinks/codec/codec.h"

/* The number that TiDB gives this kind of DDL, and TiCDC's formats with it. 0 if it has none. */
int ddl_action_number(const DdlEvent *event);
