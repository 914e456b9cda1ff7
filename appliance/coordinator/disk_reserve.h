/* A file that only takes up room, so that changefeeds can be paused and removed on a disk that is full. */
#pragma once

/* Takes as much of its room as is free. */
void disk_reserve_fill(const char *data_dir);
void disk_reserve_release(const char *data_dir);
