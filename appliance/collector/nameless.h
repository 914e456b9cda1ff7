/* Rows that the source logged without their columns' names. Only a sink that keeps tables can name them, and
 * only while its tables get every change to the source's columns. */
#pragma once

#include "appliance/collector/feed.h"

/* Takes note of what the source does at the start. Fails if the sink cannot do without names. */
bool nameless_meet_source(Feed *feed, bool lacks_names, GError **error);
/* Takes a packed Table. */
bool definition_lacks_names(Slice definition);
/* Whether a table's rows of this definition must go through the sieve. Nameless ones do only to be refused;
 * the sink applies the row rules to the others once it has named them. */
bool nameless_needs_sieve(Feed *feed, const Span *span, Slice definition);
/* Says why, and returns false. */
bool nameless_refuse(const Feed *feed, GError **error);
/* Fails if a filter ignores a DDL without which later rows could be misread. */
bool nameless_check_ddl(const Feed *feed, const DdlPlan *plan, GError **error);
