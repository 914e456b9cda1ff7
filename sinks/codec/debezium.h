/* The JSON of Debezium's MySQL connector, with TiCDC's events for DDL and watermarks. */
#pragma once

#include "sinks/codec/codec.h"

extern const CodecOps debezium_ops;
