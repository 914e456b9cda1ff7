/* TiCDC's Avro, framed for a Confluent schema registry. */
#pragma once

#include "sinks/codec/codec.h"

extern const CodecOps avro_ops;
