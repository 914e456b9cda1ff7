/* The files that one leg's sink has in the data folder, as of one moment. */
#pragma once

#include "sinks/checkpoint_file.h"

/* A zeroed one has no files. */
typedef struct {
    GBytes *contents[SINK_FILE_KINDS]; /* NULL for a file that does not exist. */
} FileSet;

void file_set_clear(FileSet *set);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FileSet, file_set_clear)

/* The sink may be at work. What this reads is what a crash could have left. */
bool file_set_read(FileSet *set, const char *data_dir, const char *leg_id, GError **error);
/* Replaces all that is there. No sink may be at work. */
bool file_set_write(const FileSet *set, const char *data_dir, const char *leg_id, GError **error);

/* Adds to `leg_ids`, a set that frees them, the changefeed's id and those of its legs that have files. */
void file_set_find_legs(const char *data_dir, const char *changefeed_id, GHashTable *leg_ids);

/* Replaces one file durably, and makes its folder if need be. */
bool file_replace(const char *path, Slice content, GError **error);
