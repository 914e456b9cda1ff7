#include "sinks/storage/outbox.h"

#include "sinks/storage/series.h"

#include <sys/mman.h>

enum {
    FILE_OVERHEAD_BYTES = 512,
    HUGE_PAGE_BYTES = 2 << 20,
    FORGET_TABLE_AFTER_US = 600 * G_USEC_PER_SEC,
};

typedef struct {
    uint64_t version;
    Buffer bytes;
    GHashTable *progress; /* By span. */
    uint64_t serial;      /* Rises in the order of closing. */
    GList link;           /* In the outbox's `closed`. */
} DataFile;

typedef struct {
    char *folder;
    DataFile *open; /* May be NULL. */
    GQueue closed;  /* The first is with the pool. */
    Series series;  /* The pool's. */
    int64_t used_us;
} TableFiles;

struct Outbox {
    const StorageSettings *settings;
    Journal *journal;
    GThreadPool *pool;        /* Takes TableFiles. */
    GAsyncQueue *idle_stores; /* They keep their connections. */

    GMutex lock; /* For the rest. */
    GCond changed;
    GHashTable *tables; /* By folder. */
    GQueue closed;      /* Of all tables. */
    uint64_t last_serial;
    size_t open_bytes;
    size_t closed_bytes;
    GError *failure;
};

static void progress_free(void *progress) {
    g_bytes_unref(((Progress *)progress)->cursor);
    g_free(progress);
}

static void file_free(void *data) {
    DataFile *file = data;
    buffer_free(&file->bytes);
    g_hash_table_unref(file->progress);
    g_free(file);
}

static size_t file_charge(const DataFile *file) {
    size_t size = file->bytes.size;
    return size + (size > HUGE_PAGE_BYTES ? HUGE_PAGE_BYTES : FILE_OVERHEAD_BYTES);
}

/* A file that has grown large gets all its room at once. Huge pages spare it most page faults, and aligned
 * bytes can go to a disk without a copy. */
static void file_append(DataFile *file, Slice records, size_t full_size) {
    Buffer *bytes = &file->bytes;
    size_t capacity = full_size + records.size + HUGE_PAGE_BYTES;
    void *room = NULL;
    if (bytes->size <= HUGE_PAGE_BYTES && bytes->size + records.size > HUGE_PAGE_BYTES &&
        posix_memalign(&room, HUGE_PAGE_BYTES, capacity) == 0) {
        madvise(room, capacity, MADV_HUGEPAGE);
        Buffer large = {.data = room, .capacity = capacity};
        buffer_add_slice(&large, buffer_slice(bytes));
        buffer_free(bytes);
        *bytes = large;
    }
    buffer_add_slice(bytes, records);
}

static void table_free(void *data) {
    TableFiles *table = data;
    g_free(table->folder);
    g_clear_pointer(&table->open, file_free);
    g_queue_clear_full(&table->closed, file_free);
    series_clear(&table->series);
    g_free(table);
}

static void note_progress(void *span, void *progress, void *journal) {
    journal_move(journal, span, progress);
}

/* Takes over the error. */
static void stop(Outbox *outbox, GError *error) {
    if (outbox->failure == NULL)
        outbox->failure = error;
    else
        g_error_free(error);
    g_cond_broadcast(&outbox->changed);
}

/* NULL after a failure. */
static DataFile *first_closed(Outbox *outbox, TableFiles *table) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    return outbox->failure == NULL ? g_queue_peek_head(&table->closed) : NULL;
}

static void finish_first(Outbox *outbox, TableFiles *table, GError *error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    if (error != NULL) {
        stop(outbox, error);
        return;
    }
    DataFile *file = g_queue_pop_head(&table->closed);
    g_queue_unlink(&outbox->closed, &file->link);
    outbox->closed_bytes -= file_charge(file);
    g_hash_table_foreach(file->progress, note_progress, outbox->journal);
    if (!g_queue_is_empty(&table->closed) && outbox->failure == NULL)
        g_thread_pool_push(outbox->pool, table, NULL);
    g_cond_broadcast(&outbox->changed);
    g_clear_pointer(&locker, g_mutex_locker_free);
    file_free(file);
}

static void write_first(void *table_data, void *outbox_data) {
    TableFiles *table = table_data;
    Outbox *outbox = outbox_data;
    const DataFile *file = first_closed(outbox, table);
    if (file == NULL)
        return;
    ObjectStore *store = g_async_queue_try_pop(outbox->idle_stores);
    if (store == NULL)
        store = object_store_clone(outbox->settings->store);
    GError *error = NULL;
    series_add(&table->series, store, outbox->settings, table->folder, file->version,
               buffer_slice(&file->bytes), &error);
    g_async_queue_push_front(outbox->idle_stores, store);
    finish_first(outbox, table, error);
}

Outbox *outbox_new(const StorageSettings *settings, Journal *journal) {
    Outbox *outbox = g_new0(Outbox, 1);
    outbox->settings = settings;
    outbox->journal = journal;
    outbox->pool = g_thread_pool_new(write_first, outbox, (int)settings->worker_count, false, NULL);
    outbox->idle_stores = g_async_queue_new_full((GDestroyNotify)object_store_free);
    g_mutex_init(&outbox->lock);
    g_cond_init(&outbox->changed);
    outbox->tables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, table_free);
    return outbox;
}

void outbox_abandon(Outbox *outbox) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    stop(outbox, g_error_new_literal(RF_ERROR, RF_ERROR_PASSING, "the changefeed's run has ended"));
}

void outbox_free(Outbox *outbox) {
    outbox_abandon(outbox);
    g_thread_pool_free(outbox->pool, true, true);
    g_async_queue_unref(outbox->idle_stores);
    g_hash_table_unref(outbox->tables);
    g_mutex_clear(&outbox->lock);
    g_cond_clear(&outbox->changed);
    g_error_free(outbox->failure);
    g_free(outbox);
}

static bool check(const Outbox *outbox, GError **error) {
    if (outbox->failure != NULL)
        g_propagate_error(error, g_error_copy(outbox->failure));
    return outbox->failure == NULL;
}

static void close_file(Outbox *outbox, TableFiles *table) {
    DataFile *file = g_steal_pointer(&table->open);
    if (file == NULL)
        return;
    outbox->open_bytes -= file_charge(file);
    outbox->closed_bytes += file_charge(file);
    file->serial = ++outbox->last_serial;
    g_queue_push_tail_link(&outbox->closed, &file->link);
    g_queue_push_tail(&table->closed, file);
    table->used_us = g_get_monotonic_time();
    if (table->closed.length == 1 && outbox->failure == NULL)
        g_thread_pool_push(outbox->pool, table, NULL);
}

static size_t open_size(const TableFiles *table) {
    return table->open == NULL ? 0 : table->open->bytes.size;
}

static int compare_larger_first(const void *a, const void *b) {
    return (open_size(a) < open_size(b)) - (open_size(a) > open_size(b));
}

/* Open files may take half of the memory, so that whoever waits for it waits for files on their way. */
static void close_largest(Outbox *outbox) {
    size_t limit = outbox->settings->memory_limit;
    if (outbox->open_bytes <= limit / 2)
        return;
    g_autoptr(GList) tables = g_list_sort(g_hash_table_get_values(outbox->tables), compare_larger_first);
    for (const GList *next = tables; next != NULL && outbox->open_bytes > limit / 8 * 3; next = next->next)
        close_file(outbox, next->data);
}

static TableFiles *table_of(Outbox *outbox, const char *folder) {
    TableFiles *table = g_hash_table_lookup(outbox->tables, folder);
    if (table == NULL) {
        table = g_new0(TableFiles, 1);
        table->folder = g_strdup(folder);
        g_hash_table_insert(outbox->tables, table->folder, table);
    }
    return table;
}

static void open_file(Outbox *outbox, TableFiles *table, const Destination *destination) {
    DataFile *file = g_new0(DataFile, 1);
    file->version = destination->version;
    file->progress = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, progress_free);
    file->link.data = file;
    buffer_add_slice(&file->bytes, destination->header);
    outbox->open_bytes += file_charge(file);
    table->open = file;
}

size_t outbox_room(Outbox *outbox, const Destination *destination) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    const TableFiles *table = g_hash_table_lookup(outbox->tables, destination->folder);
    size_t size = MAX(table == NULL ? 0 : open_size(table), destination->header.size);
    return outbox->settings->file_size - MIN(size, outbox->settings->file_size);
}

bool outbox_add(Outbox *outbox, const Destination *destination, Slice records, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    while (outbox->failure == NULL &&
           outbox->open_bytes + outbox->closed_bytes > outbox->settings->memory_limit)
        g_cond_wait(&outbox->changed, &outbox->lock);
    if (!check(outbox, error))
        return false;
    TableFiles *table = table_of(outbox, destination->folder);
    if (table->open != NULL && table->open->version != destination->version)
        close_file(outbox, table);
    if (table->open == NULL)
        open_file(outbox, table, destination);
    outbox->open_bytes -= file_charge(table->open);
    file_append(table->open, records, outbox->settings->file_size);
    outbox->open_bytes += file_charge(table->open);
    if (open_size(table) >= outbox->settings->file_size)
        close_file(outbox, table);
    close_largest(outbox);
    return true;
}

/* NULL if all of the folder's are durable. */
static DataFile *last_file(Outbox *outbox, const char *folder) {
    TableFiles *table = g_hash_table_lookup(outbox->tables, folder);
    if (table == NULL)
        return NULL;
    return table->open != NULL ? table->open : g_queue_peek_tail(&table->closed);
}

void outbox_add_progress(Outbox *outbox, const char *folder, const char *span, const Progress *progress) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    DataFile *file = last_file(outbox, folder);
    if (file == NULL) {
        journal_move(outbox->journal, span, progress);
        return;
    }
    Progress *kept = g_memdup2(progress, sizeof *progress);
    if (kept->cursor != NULL)
        g_bytes_ref(kept->cursor);
    g_hash_table_insert(file->progress, g_strdup(span), kept);
}

static void close_all(Outbox *outbox) {
    int64_t idle_since_us = g_get_monotonic_time() - FORGET_TABLE_AFTER_US;
    GHashTableIter tables;
    TableFiles *table = NULL;
    g_hash_table_iter_init(&tables, outbox->tables);
    while (g_hash_table_iter_next(&tables, NULL, (void **)&table)) {
        close_file(outbox, table);
        if (g_queue_is_empty(&table->closed) && table->used_us < idle_since_us)
            g_hash_table_iter_remove(&tables);
    }
}

static bool has_closed_up_to(Outbox *outbox, const char *folder, uint64_t serial) {
    TableFiles *table = folder == NULL ? NULL : g_hash_table_lookup(outbox->tables, folder);
    if (folder != NULL && table == NULL)
        return false;
    const DataFile *first = g_queue_peek_head(table != NULL ? &table->closed : &outbox->closed);
    return first != NULL && first->serial <= serial;
}

bool outbox_flush(Outbox *outbox, const char *folder, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&outbox->lock);
    if (folder == NULL)
        close_all(outbox);
    else if (g_hash_table_contains(outbox->tables, folder))
        close_file(outbox, table_of(outbox, folder));
    uint64_t serial = outbox->last_serial;
    while (outbox->failure == NULL && has_closed_up_to(outbox, folder, serial))
        g_cond_wait(&outbox->changed, &outbox->lock);
    return check(outbox, error);
}
