/* What the commands under `ringfeed changefeed` share. */
#pragma once

#include "appliance/cli/api_client.h"

typedef struct {
    ApiClient client;
    char *id;        /* NULL if it was not given. */
    char *source_id; /* Likewise. */
} ChangefeedCommand;

typedef enum {
    ID_NONE,
    ID_OPTIONAL,
    ID_REQUIRED,
    ID_AND_SOURCE, /* The id is required, and --source-id may narrow the command to one source. */
} IdUse;

typedef struct {
    const char *summary;
    const char *examples;
    IdUse id_use;
    const GOptionEntry *entries; /* May be NULL. */
} ChangefeedUsage;

bool changefeed_parse(int argc, char **argv, const ChangefeedUsage *usage, ChangefeedCommand *command,
                      GError **error);
/* Calls /api/v2/changefeeds, with the id if the command has one, and then `suffix`. Prints the answer's
 * warnings and takes them out. `body` may be NULL. */
json_t *changefeed_call(const ChangefeedCommand *command, const char *method, const char *suffix,
                        const json_t *body, GError **error);
/* Sets a text in a body, unless it is NULL. */
bool changefeed_set_text(json_t *body, const char *name, const char *flag, const char *text, GError **error);
/* Asks on standard error, and fails unless the answer is yes. */
bool changefeed_confirm(const char *question, GError **error);
void changefeed_warn(const char *warning);
/* Prints the `warnings` of an answer, which may be NULL. */
void changefeed_warn_of_all(const json_t *answer);
/* `label`, the JSON and a line's end. */
void changefeed_print(const char *label, const json_t *json, size_t json_flags);

/* changefeed_define.c */
bool changefeed_create(int argc, char **argv, GError **error);
bool changefeed_update(int argc, char **argv, GError **error);
/* changefeed_show.c */
bool changefeed_list(int argc, char **argv, GError **error);
bool changefeed_query(int argc, char **argv, GError **error);
/* changefeed_steer.c */
bool changefeed_pause(int argc, char **argv, GError **error);
bool changefeed_resume(int argc, char **argv, GError **error);
bool changefeed_remove(int argc, char **argv, GError **error);
bool changefeed_skip(int argc, char **argv, GError **error);
bool changefeed_replace(int argc, char **argv, GError **error);
/* changefeed_tables.c */
bool changefeed_tables(int argc, char **argv, GError **error);
bool changefeed_move_table(int argc, char **argv, GError **error);
