/* A record's file is a version byte, the CRC-32 of the rest, and a packed Record. */
#include "appliance/coordinator/records.h"

#include "appliance/coordinator/disk_reserve.h"
#include "appliance/coordinator/record_parts.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define UNFINISHED_ENDING ".new"
#define FOLDER_HINT "hint: Free some space in the data folder, and let this user read and write it."

enum {
    RECORD_FORMAT = 1
};

typedef struct {
    Records records;
    char *data_dir;
    char *folder;
    GMutex reserve_lock;
} RecordFiles;

static char *path_of(const Records *records, const char *id) {
    return g_build_filename(((const RecordFiles *)records)->folder, id, NULL);
}

static uint32_t checksum(Slice bytes) {
    return (uint32_t)crc32_z(0, bytes.data, bytes.size);
}

static Pb__Record *unpack(const char *path, const char *id, Slice bytes, GError **error) {
    uint64_t format = 0;
    uint64_t expected = 0;
    if (wire_uint(&bytes, 1, &format) && format > RECORD_FORMAT) {
        fail(
            error,
            "%s has format %u, and this ringfeed reads up to %d\nhint: Run the newer ringfeed that wrote it.",
            path, (unsigned)format, RECORD_FORMAT);
        return NULL;
    }
    Pb__Record *record = NULL;
    if (wire_uint(&bytes, sizeof(uint32_t), &expected) && expected == checksum(bytes))
        record = pb__record__unpack(NULL, bytes.size, bytes.data);
    if (record != NULL && record_is_sound(record) && g_str_equal(record->definition->id, id))
        return record;
    message_free(record);
    fail(error,
         "%s is damaged, or is not this changefeed's file\nhint: Move it away and create the changefeed "
         "again; "
         "it goes on from its sink's checkpoint.",
         path);
    return NULL;
}

static bool get(Records *records, const char *id, Pb__Record **record, GError **error) {
    g_autofree char *path = path_of(records, id);
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(path, &bytes, &size, &cause))
        return g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
               fail(error, "could not read a changefeed: %s\n" FOLDER_HINT, cause->message);
    *record = unpack(path, id, slice_of(bytes, size), error);
    return *record != NULL;
}

static bool list(Records *records, GPtrArray *all, GError **error) {
    g_autoptr(GError) cause = NULL;
    g_autoptr(GDir) folder = g_dir_open(((RecordFiles *)records)->folder, 0, &cause);
    if (folder == NULL)
        return g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
               fail(error, "could not read the changefeeds: %s\n" FOLDER_HINT, cause->message);
    for (const char *name = NULL; (name = g_dir_read_name(folder)) != NULL;) {
        Pb__Record *record = NULL;
        bool is_id = strchr(name, '.') == NULL;
        if (is_id && !get(records, name, &record, error))
            return false;
        if (record != NULL)
            g_ptr_array_add(all, record);
    }
    return true;
}

/* Keeps errno, which is that of the step that failed. */
static bool close_after(int fd, bool has_succeeded) {
    int cause = errno;
    close(fd);
    errno = cause;
    return has_succeeded;
}

static bool sync_folder(const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY);
    return fd >= 0 && close_after(fd, fsync(fd) == 0);
}

static bool make_folder(const RecordFiles *files) {
    return mkdir(files->folder, S_IRWXU) == 0 ? sync_folder(files->data_dir) : errno == EEXIST;
}

static bool write_file(const char *path, Slice bytes) {
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return false;
    errno = ENOSPC; /* What a short write means. */
    return close_after(fd, write(fd, bytes.data, bytes.size) == (ssize_t)bytes.size && fsync(fd) == 0);
}

/* Returns 0, or the errno of the step that failed. */
static int replace_file(const RecordFiles *files, const char *path, Slice bytes) {
    g_autofree char *unfinished = g_strconcat(path, UNFINISHED_ENDING, NULL);
    if (make_folder(files) && write_file(unfinished, bytes) && rename(unfinished, path) == 0 &&
        sync_folder(files->folder))
        return 0;
    int cause = errno;
    unlink(unfinished);
    return cause;
}

static int replace_file_on_any_disk(RecordFiles *files, const char *path, Slice bytes) {
    int cause = replace_file(files, path, bytes);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->reserve_lock);
    if (cause == ENOSPC || cause == EDQUOT) {
        disk_reserve_release(files->data_dir);
        cause = replace_file(files, path, bytes);
    }
    disk_reserve_fill(files->data_dir);
    return cause;
}

static bool put(Records *records, const Pb__Record *record, GError **error) {
    g_auto(Buffer) packed = {0};
    message_pack(record, &packed);
    uint32_t sum = GUINT32_TO_LE(checksum(buffer_slice(&packed)));
    g_auto(Buffer) bytes = {0};
    buffer_add_byte(&bytes, RECORD_FORMAT);
    buffer_add(&bytes, &sum, sizeof sum);
    buffer_add_slice(&bytes, buffer_slice(&packed));

    g_autofree char *path = path_of(records, record->definition->id);
    int cause = replace_file_on_any_disk((RecordFiles *)records, path, buffer_slice(&bytes));
    return cause == 0 || fail(error, "could not write %s: %s\n" FOLDER_HINT, path, g_strerror(cause));
}

static bool remove_file(Records *records, const char *id, GError **error) {
    g_autofree char *path = path_of(records, id);
    return (unlink(path) == 0 && sync_folder(((RecordFiles *)records)->folder)) ||
           fail(error, "could not delete %s: %s\n" FOLDER_HINT, path, g_strerror(errno));
}

Records *records_in_folder(const char *data_dir, const char *name) {
    RecordFiles *files = g_new(RecordFiles, 1);
    files->records = (Records){.list = list, .get = get, .put = put, .remove = remove_file};
    files->data_dir = g_strdup(data_dir);
    files->folder = g_build_filename(data_dir, name, NULL);
    g_mutex_init(&files->reserve_lock);
    return &files->records;
}
