/* The data folder: `lock`, `format` (its version), `id`, `api.sock`, `changefeeds/`, `store/` and
 * `checkpoints/`.
 */
#pragma once

#include "proto/error.h"

/* Creates the folder if need be and locks it, waiting a while for an appliance that is just ending. Returns
 * the descriptor that holds the lock, or -1. Children inherit it, so the lock lasts until the last has gone.
 */
int data_dir_lock(const char *path, GError **error);

/* The socket on which the running appliance answers. Returns a descriptor, or -1. */
int data_dir_listen(const char *path, GError **error);
/* A socket's path may only be about a hundred bytes long, so this one leads through a descriptor of the
 * folder, which the caller closes. NULL, with errno, if there is no such folder. */
char *data_dir_socket_path(const char *path, int *folder_fd);

/* How long a start waits for the folder or the port to come free. */
enum {
    START_WAIT_MS = 5000,
    START_RETRY_MS = 20,
};
