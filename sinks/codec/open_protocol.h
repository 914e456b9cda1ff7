/* TiCDC's open protocol. An event's key and value are each a JSON object; Kafka's sink frames them. */
#pragma once

#include "sinks/codec/codec.h"

extern const CodecOps open_protocol_ops;
