/* What the subcommands' options have in common. */
#pragma once

#include "proto/error.h"
#include "proto/message.h"

#include <stdint.h>

#define DEFAULT_DATA_DIR "ringfeed-data"
#define DEFAULT_CHANGEFEED_ID "default"

/* Parses, handles --help, and refuses arguments that are no options. Text options should be
 * G_OPTION_ARG_FILENAME, which GLib leaves as it is in any locale. */
bool options_parse(int argc, char **argv, const GOptionEntry *entries, const char *summary,
                   const char *examples, GError **error);

/* Each leaves *value alone if `text` is NULL. `flag` is for the message. */
/* "33554432", "32MiB", "1.5G": every unit is a power of 1024. */
bool options_size(const char *flag, const char *text, uint64_t least, uint64_t *value, GError **error);
/* "500ms", "5s", "10m", "1h" */
bool options_duration_ms(const char *flag, const char *text, uint64_t least, uint64_t *value, GError **error);
bool options_percent(const char *flag, const char *text, uint32_t *value, GError **error);
bool options_mode(const char *text, Pb__Changefeed__Mode *value, GError **error);

/* Overwrites the passwords in URIs among the arguments, which `ps` would show. */
void options_hide_passwords(int argc, char **argv);
