/* The topics that a run writes to. Each is looked up once, so its partitions stay the same for the run.
 * Any thread may call. */
#pragma once

#include "sinks/kafka/producer.h"

typedef struct {
    Producer *producer;
    GMutex lock;
} Topics;

/* Creates the topic if it is missing and the options allow that. */
Topic *topics_get(Topics *topics, const char *name, GError **error);
/* Leaves *topic NULL if it is missing. */
bool topics_find(Topics *topics, const char *name, Topic **topic, GError **error);
/* Creates nothing. Fails if the topic is unfit, or is missing and not to be created. */
bool topics_probe(Topics *topics, const char *name, GError **error);
