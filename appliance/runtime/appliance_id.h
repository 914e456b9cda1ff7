/* The id under which an appliance is known in a cluster. It is in the data folder's file `id`. */
#pragma once

#include "proto/error.h"

/* Draws it at the first call for a folder, whose lock the caller holds. The caller frees it. */
char *appliance_id_read(const char *data_dir, GError **error);
bool appliance_id_is_valid(const char *id);

/* The same for two processes only if they lock the very same folder, on one machine since one boot. Empty if
 * that cannot be told. The caller frees it. */
char *data_dir_mark(const char *data_dir);

/* Twice as many hexadecimal digits, fit for a secret. The caller frees them. */
char *random_hex(size_t bytes);
