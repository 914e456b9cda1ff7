/* What the subcommands' options have in common. */
#pragma once

#include "proto/error.h"
#include "proto/message.h"

#include <stdint.h>

#define DEFAULT_DATA_DIR "ringfeed-data"
#define DEFAULT_ADDRESS "127.0.0.1:8300"
#define DEFAULT_CHANGEFEED_ID "default"

/* Parses, handles --help, and refuses arguments that are no options. Text options should be
 * G_OPTION_ARG_FILENAME, which GLib leaves as it is in any locale. */
bool options_parse(int argc, char **argv, const GOptionEntry *entries, const char *summary,
                   const char *examples, GError **error);
/* One table of all the entries. `tables` ends with NULL. The caller frees it. */
GOptionEntry *options_join(const GOptionEntry *const *tables);

#define OPTION_TEXT(name, variable, help, value)                                                             \
    { name, 0, 0, G_OPTION_ARG_FILENAME, &(variable), help, value }
#define OPTION_SWITCH(name, variable, help)                                                                  \
    { name, 0, 0, G_OPTION_ARG_NONE, &(variable), help, NULL }

/* Each leaves *value alone if `text` is NULL. `flag` is for the message. */
/* "33554432", "32MiB", "1.5G": every unit is a power of 1024. */
bool options_size(const char *flag, const char *text, uint64_t least, uint64_t *value, GError **error);
/* "500ms", "5s", "10m", "1h" */
bool options_duration_ms(const char *flag, const char *text, uint64_t least, uint64_t *value, GError **error);
bool options_percent(const char *flag, const char *text, uint32_t *value, GError **error);
bool options_mode(const char *text, Pb__Changefeed__Mode *value, GError **error);
/* A ts, or FILE:OFFSET for the last ts before that position. */
bool options_ts(const char *flag, const char *text, uint64_t *value, GError **error);

/* --data-dir as given, or else $RINGFEED_DATA_DIR, or else the default. */
const char *options_data_dir(const char *given);

/* Overwrites the passwords and parameters of URIs among the arguments, whose secrets `ps` would show. */
void options_hide_passwords(int argc, char **argv);
