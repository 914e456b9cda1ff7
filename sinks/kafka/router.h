/* Finds the topics for one run's rows, DDL and watermarks. Any thread may call, unless it says otherwise. */
#pragma once

#include "sinks/kafka/partitioner.h"
#include "sinks/kafka/producer.h"
#include "sinks/message_sink.h"

typedef struct Router Router;

typedef struct {
    Topic *topic;
    Partitioner *partitioner;
} TableRoute;

void table_route_free(void *route);

/* Borrows the producer, and reaches for nothing yet. */
Router *router_new(Producer *producer, const Pb__Changefeed *definition, GError **error);
void router_free(Router *router);
/* For these two, the producer has started. A probe only looks at the URI's topic. */
bool router_probe(Router *router, GError **error);
bool router_start(Router *router, const char *checkpoint_path, GError **error);

/* Gives the table its topic and a TableRoute. */
bool router_route_table(Router *router, const SinkTable *names, MessageTable *table, GError **error);
/* For a table whose rows a deputy sends: its topic is its own, if it must be, and gets the watermarks. */
bool router_note_table(Router *router, const Codec *codec, const SinkTable *names, GError **error);
/* These take a DDL under the source's names. */
void router_note_ddl(Router *router, const DdlEvent *ddl);
Topic *router_ddl_topic(Router *router, const DdlEvent *ddl, GError **error);

/* These two are for the first session. */
bool router_save(Router *router, GError **error);
/* Each Topic that gets watermarks. Valid until the next of these calls. */
const GPtrArray *router_active_topics(Router *router, GError **error);
