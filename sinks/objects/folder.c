/* Objects as files. A file gets its name only when its bytes are on the disk. */
#include "sinks/objects/backend.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_PREFIX ".ringfeed-draft-"

enum {
    FILE_MODE = 0666,
    FOLDER_MODE = 0777,
    FILE_READER_BITS = 0044,
    FOLDER_READER_BITS = 0055,
    DIRECT_BYTES_LEAST = 1 << 20,
    DIRECT_ALIGNMENT = 4096,
    PUT_TRIES = 5,
    DRAFT_LIFE_S = 24 * 3600,
};

typedef struct {
    ObjectStore store;
    char *root;
} FolderStore;

/* A file on its way. It has no name if the file system allows that, so that a kill leaves nothing behind. */
typedef struct {
    int folder_fd;
    int fd;
    char *name;
} Draft;

static char *path_of(const ObjectStore *store, const char *key) {
    return g_build_filename(((const FolderStore *)store)->root, key, NULL);
}

static bool fail_at(GError **error, const char *verb, const char *path, int cause) {
    RfErrorCode code = RF_ERROR_PASSING;
    const char *hint = "Check the file system that holds it.";
    if (cause == ENOSPC || cause == EDQUOT) {
        hint = "Free some space there.";
    } else if (cause == EACCES || cause == EPERM || cause == EROFS) {
        code = RF_ERROR_FATAL;
        hint = "Let this user read and write that folder; under systemd, add it to ReadWritePaths.";
    } else if (cause == ENOTDIR || cause == EISDIR || cause == ELOOP || cause == ENAMETOOLONG) {
        code = RF_ERROR_FATAL;
        hint = "Give a folder with a short path, and with nothing else in it.";
    }
    return fail_as(error, code, "could not %s %s: %s\nhint: %s", verb, path, g_strerror(cause), hint);
}

/* The root keeps its mode, and so decides who the readers are. Some file systems have no modes to set. */
static void admit_readers(const FolderStore *folder, const char *path) {
    struct stat status;
    if (folder->store.is_for_readers && strlen(path) > strlen(folder->root) && stat(path, &status) == 0)
        chmod(path, status.st_mode | FOLDER_READER_BITS);
}

static bool make_folder(const FolderStore *folder, const char *path) {
    if (mkdir(path, FOLDER_MODE) != 0)
        return errno == EEXIST;
    admit_readers(folder, path);
    return true;
}

/* Makes it if need be, and durably. Returns -1 with errno set. */
static int open_folder(const FolderStore *folder, const char *path) {
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    g_autofree char *parent = g_path_get_dirname(path);
    int parent_fd = open_folder(folder, parent);
    if (parent_fd < 0)
        return -1;
    bool is_made = make_folder(folder, path) && fsync(parent_fd) == 0;
    int cause = errno;
    close(parent_fd);
    errno = cause;
    return is_made ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
}

static char *new_draft_name(void) {
    g_autofree char *id = g_uuid_string_random();
    return g_strconcat(DRAFT_PREFIX, id, NULL);
}

static bool draft_open(Draft *draft, const FolderStore *store, const char *folder) {
    draft->folder_fd = open_folder(store, folder);
    if (draft->folder_fd < 0)
        return false;
    draft->fd = openat(draft->folder_fd, ".", O_WRONLY | O_TMPFILE | O_CLOEXEC, FILE_MODE);
    if (draft->fd < 0 && (errno == EOPNOTSUPP || errno == EISDIR)) {
        draft->name = new_draft_name();
        draft->fd = openat(draft->folder_fd, draft->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    }
    struct stat status;
    if (draft->fd >= 0 && store->store.is_for_readers && fstat(draft->fd, &status) == 0)
        fchmod(draft->fd, status.st_mode | FILE_READER_BITS);
    return draft->fd >= 0;
}

/* Filling the page cache costs more than encoding the bytes did. Returns how many are written; after any
 * refusal, the ordinary way does the rest or tells the cause. */
static size_t write_past_cache(int fd, Slice bytes) {
    if (bytes.size < DIRECT_BYTES_LEAST || (uintptr_t)bytes.data % DIRECT_ALIGNMENT != 0 ||
        fcntl(fd, F_SETFL, O_DIRECT) != 0)
        return 0;
    ssize_t count = write(fd, bytes.data, bytes.size - bytes.size % DIRECT_ALIGNMENT);
    fcntl(fd, F_SETFL, 0);
    return count > 0 ? (size_t)count : 0;
}

static bool draft_fill(const Draft *draft, Slice bytes) {
    Slice written;
    wire_take(&bytes, write_past_cache(draft->fd, bytes), &written);
    while (bytes.size > 0) {
        ssize_t count = write(draft->fd, bytes.data, bytes.size);
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            bytes = slice_of(bytes.data + count, bytes.size - (size_t)count);
    }
    return fsync(draft->fd) == 0;
}

/* Fails with EEXIST if the name is taken. */
static bool draft_link(const Draft *draft, const char *name) {
    int folder_fd = draft->folder_fd;
    if (draft->name != NULL)
        return renameat2(folder_fd, draft->name, folder_fd, name, RENAME_NOREPLACE) == 0 ||
               (errno == EINVAL && linkat(folder_fd, draft->name, folder_fd, name, 0) == 0);
    g_autofree char *unnamed = g_strdup_printf("/proc/self/fd/%d", draft->fd);
    return linkat(AT_FDCWD, unnamed, folder_fd, name, AT_SYMLINK_FOLLOW) == 0;
}

/* Only a file that has a name can replace another. */
static bool draft_name(Draft *draft) {
    if (draft->name != NULL)
        return true;
    g_autofree char *own_name = new_draft_name();
    if (!draft_link(draft, own_name))
        return false;
    draft->name = g_steal_pointer(&own_name);
    return true;
}

static bool draft_replace(const Draft *draft, const char *name) {
    return renameat(draft->folder_fd, draft->name, draft->folder_fd, name) == 0;
}

static void draft_close(Draft *draft) {
    if (draft->name != NULL)
        unlinkat(draft->folder_fd, draft->name, 0);
    if (draft->fd >= 0)
        close(draft->fd);
    if (draft->folder_fd >= 0)
        close(draft->folder_fd);
    g_free(draft->name);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_close)

/* Returns 0, or why it failed as an errno. */
static int write_file(const FolderStore *store, const char *path, Slice bytes, bool *is_put) {
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_auto(Draft) draft = {.folder_fd = -1, .fd = -1};
    if (!draft_open(&draft, store, folder) || !draft_fill(&draft, bytes) ||
        (is_put == NULL && !draft_name(&draft)))
        return errno;
    if (!object_store_may_change(&store->store, NULL))
        return ECANCELED;
    bool is_named = is_put == NULL ? draft_replace(&draft, name) : draft_link(&draft, name);
    bool is_taken = !is_named && is_put != NULL && errno == EEXIST;
    /* A taken name is synced too: its writer may have died before it could. */
    if ((!is_named && !is_taken) || fsync(draft.folder_fd) != 0)
        return errno;
    if (is_put != NULL)
        *is_put = is_named;
    return 0;
}

static bool put(ObjectStore *store, const char *key, Slice bytes, bool *is_put, GError **error) {
    g_autofree char *path = path_of(store, key);
    int cause = ENOENT; /* A delete has taken the empty folder away, or another writer the draft. */
    for (unsigned tries = 0; cause == ENOENT && tries < PUT_TRIES; tries++)
        cause = write_file((const FolderStore *)store, path, bytes, is_put);
    if (cause == ECANCELED && !object_store_may_change(store, error))
        return false;
    return cause == 0 || fail_at(error, "write", path, cause);
}

/* Returns 0, or why it failed as an errno. */
static int delete_drafts_in(DIR *listing) {
    for (;;) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (entry == NULL)
            return errno;
        if (g_str_has_prefix(entry->d_name, DRAFT_PREFIX) &&
            unlinkat(dirfd(listing), entry->d_name, 0) != 0 && errno != ENOENT)
            return errno;
    }
}

static bool delete_drafts_beside(const ObjectStore *store, const char *key, GError **error) {
    g_autofree char *path = path_of(store, key);
    g_autofree char *folder = g_path_get_dirname(path);
    DIR *listing = opendir(folder);
    if (listing == NULL)
        return errno == ENOENT || fail_at(error, "list", folder, errno);
    int cause = delete_drafts_in(listing);
    closedir(listing);
    return cause == 0 || fail_at(error, "delete the drafts in", folder, cause);
}

/* A file system does nothing after the call has returned, but another appliance may be frozen just before its
 * rename. It named its draft before it looked at its lease, so that rename now finds nothing. */
static bool replace(ObjectStore *store, const char *key, Slice bytes, GError **error) {
    return (!object_store_is_in_cluster(store) || delete_drafts_beside(store, key, error)) &&
           put(store, key, bytes, NULL, error);
}

static bool read_all(int fd, size_t size, Buffer *out) {
    buffer_reserve(out, size);
    while (out->size < size) {
        ssize_t count = read(fd, out->data + out->size, size - out->size);
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            return false;
        if (count > 0)
            out->size += (size_t)count;
    }
    return true;
}

static bool get(ObjectStore *store, const char *key, size_t most_bytes, Buffer *out, bool *is_found,
                GError **error) {
    g_autofree char *path = path_of(store, key);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT || fail_at(error, "read", path, errno);
    struct stat status;
    bool has_status = fstat(fd, &status) == 0;
    if (has_status && (uint64_t)status.st_size > most_bytes)
        object_fail_too_large(store, key, most_bytes, error);
    else if (has_status && read_all(fd, (size_t)status.st_size, out))
        *is_found = true;
    else
        fail_at(error, "read", path, errno);
    close(fd);
    return *is_found;
}

static bool exists(ObjectStore *store, const char *key, bool *is_found, GError **error) {
    g_autofree char *path = path_of(store, key);
    struct stat status;
    if (stat(path, &status) != 0)
        return errno == ENOENT || fail_at(error, "look for", path, errno);
    *is_found = S_ISREG(status.st_mode);
    return true;
}

static bool delete_file(ObjectStore *store, const char *key, GError **error) {
    g_autofree char *path = path_of(store, key);
    if (unlink(path) != 0 && errno != ENOENT)
        return fail_at(error, "delete", path, errno);
    /* As in a bucket, a folder goes with its last object. */
    g_autofree char *folder = g_strdup(key);
    for (char *end = NULL; (end = strrchr(folder, '/')) != NULL;) {
        *end = '\0';
        g_autofree char *folder_path = path_of(store, folder);
        if (rmdir(folder_path) != 0)
            break;
    }
    return true;
}

typedef struct {
    ObjectStore *store;
    ObjectVisitor visit;
    void *data;
} Walk;

static bool walk_folder(const Walk *walk, const char *folder, const char *name_start, GError **error);

/* It follows no symbolic link, so that it stays inside the store. */
static bool walk_entry(const Walk *walk, const char *folder, const char *name, GError **error) {
    g_autofree char *key = g_strconcat(folder, name, NULL);
    g_autofree char *path = path_of(walk->store, key);
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || fail_at(error, "look at", path, errno);
    if (S_ISDIR(status.st_mode)) {
        g_autofree char *inner = g_strconcat(key, "/", NULL);
        return walk_folder(walk, inner, "", error);
    }
    if (g_str_has_prefix(name, DRAFT_PREFIX)) {
        if (status.st_mtime < g_get_real_time() / G_USEC_PER_SEC - DRAFT_LIFE_S)
            unlink(path);
        return true;
    }
    ObjectInfo object = {key, (uint64_t)status.st_size, status.st_mtime};
    return !S_ISREG(status.st_mode) || walk->visit(&object, walk->data, error);
}

/* `folder` is empty or ends with "/". */
static bool walk_folder(const Walk *walk, const char *folder, const char *name_start, GError **error) {
    g_autofree char *path = path_of(walk->store, folder);
    DIR *listing = opendir(path);
    if (listing == NULL)
        return errno == ENOENT || fail_at(error, "list", path, errno);
    bool is_well = true;
    while (is_well) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (entry == NULL) {
            is_well = errno == 0 || fail_at(error, "list", path, errno);
            break;
        }
        const char *name = entry->d_name;
        bool is_root_only = *folder == '\0' && strcmp(name, "lost+found") == 0;
        if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && !is_root_only &&
            g_str_has_prefix(name, name_start))
            is_well = walk_entry(walk, folder, name, error);
    }
    closedir(listing);
    return is_well;
}

static bool walk_prefix(ObjectStore *store, const char *prefix, ObjectVisitor visit, void *data,
                        GError **error) {
    const char *slash = strrchr(prefix, '/');
    const char *name_start = slash == NULL ? prefix : slash + 1;
    g_autofree char *folder = g_strndup(prefix, (size_t)(name_start - prefix));
    return walk_folder(&(Walk){store, visit, data}, folder, name_start, error);
}

static ObjectStore *clone_store(const ObjectStore *store) {
    return folder_store_open(((const FolderStore *)store)->root, "", NULL);
}

static void free_store(ObjectStore *store) {
    g_free(((FolderStore *)store)->root);
    g_free(store);
}

ObjectStore *folder_store_open(const char *place, const char *setting, GError **error) {
    static const ObjectStoreOps ops = {
        .clone = clone_store,
        .free = free_store,
        .put = put,
        .replace = replace,
        .get = get,
        .exists = exists,
        .delete = delete_file,
        .walk = walk_prefix,
    };
    if (*place != '/') {
        fail(error, "%s has no absolute path\nhint: Give three slashes, as in file:///var/lib/changes.",
             setting);
        return NULL;
    }
    FolderStore *folder = g_new(FolderStore, 1);
    *folder = (FolderStore){.store = {.ops = &ops, .location = g_strconcat("file://", place, NULL)},
                            .root = g_strdup(place)};
    return &folder->store;
}
