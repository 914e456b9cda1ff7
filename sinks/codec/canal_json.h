/* canal-json, as TiCDC writes it. docs/formats.md describes the messages. */
#pragma once

#include "sinks/codec/codec.h"

extern const CodecOps canal_json_ops;
