/* In a cluster, has the coordinator put a sink's files into etcd. The question and the answer are times in
 * the ledger, so either role may die between them. */
#pragma once

#include "appliance/runtime/process.h"
#include "sinks/sink.h"

/* For Sink.keeper. */
SinkKeeper file_keeper_for_sink(Process *process, uint32_t index);
