/* A changefeed with `sources` runs as one leg for each. To every role but the coordinator, a leg is a
 * changefeed of one source, whose id is "<changefeed>@<source>". Nothing here reaches a server. */
#pragma once

#include "appliance/changefeed/definition.h"

#define LEG_ID_SEPARATOR "@"

/* `name` is the flag or field, for the message. */
bool legs_check_source_id(const char *name, const char *id, GError **error);
/* Checks the sources' ids, URIs and start positions, and that the rest of the definition suits them. */
bool legs_check(const Pb__Changefeed *whole, GError **error);
/* As definition_check_sink, for each leg or else the changefeed itself. No warning is added twice. */
bool legs_check_sinks(const Pb__Changefeed *whole, const char *data_dir, GPtrArray *warnings, GError **error);

/* A new definition, for the source with that number. */
Pb__Changefeed *leg_definition(const Pb__Changefeed *whole, size_t number);
/* New definitions for the roles, as from definition_complete: one for each leg, or else the changefeed's own.
 */
GPtrArray *legs_complete(const Pb__Changefeed *whole, const Pb__Settings *settings);
/* NULL if it has none of that id. */
Pb__Source *legs_find_source(const Pb__Changefeed *whole, const char *id);

/* The id that the operator knows a leg or a changefeed by. */
static inline const char *leg_changefeed_id(const Pb__Changefeed *definition) {
    return definition->leg == NULL ? definition->id : definition->leg->changefeed_id;
}

/* NULL unless it is a leg. */
static inline const char *leg_source_id(const Pb__Changefeed *definition) {
    return definition->leg == NULL ? NULL : definition->leg->source_id;
}

/* Whether its changefeed has that source. `leg` may be NULL. */
bool leg_has_fellow(const Pb__Leg *leg, const char *source_id);

/* Both put "source ID: " in front if the definition is a leg's. The first returns false, and the caller frees
 * what the second returns. */
bool leg_name_in_error(const Pb__Changefeed *definition, GError **error);
char *leg_name_in_text(const Pb__Changefeed *definition, const char *text);
