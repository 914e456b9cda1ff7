/* Brings the sink's state in line with the table rules, before the changefeed flows. What the rules add is
 * planned like a first schema, at the mark where the source was surveyed; the other tables keep their
 * progress and stream on. One commit holds the rules, the planned statements and the tables to copy. */
#pragma once

#include "appliance/collector/feed.h"

/* For a changefeed that has a checkpoint: reads which rules that stands for. */
bool adoption_restore(Feed *feed, GError **error);

/* Each changes feed->loaded. `schema` is NULL where nothing is to be copied. */
bool adoption_plan_beginning(Feed *feed, const Pb__Mark *start, const Pb__Schema *schema, GError **error);
/* The addition borrows from feed->loaded, and is to be made durable before anything flows. */
SinkAddition *adoption_plan_change(Feed *feed, uint64_t ts, const Pb__Schema *schema, GError **error);
/* Adds nothing but the present configuration. */
SinkAddition *addition_new(const Feed *feed);
void addition_free(SinkAddition *addition);

/* For a sink that keeps no tables, records the rules in the data folder once all that they add is copied. */
void adoption_on_turn(Feed *feed);
