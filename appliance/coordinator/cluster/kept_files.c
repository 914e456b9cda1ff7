#include "appliance/coordinator/cluster/kept_files.h"

#include "appliance/coordinator/cluster/kept_files.pb-c.h"

#include <zstd.h>

#define LIST_NAME "list"

enum {
    SMALL_FILE_BYTES = 8 << 10,
    PIECE_BYTES = ETCD_TXN_BYTES_MAX / 4,
    FILE_BYTES_MAX = 1 << 30,
    DIGEST_DIGITS = 64,
    DELETIONS_MAX = ETCD_TXN_STEPS_MAX - 1,
    COMPRESSION_LEVEL = 1,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__KeptFiles, message_free)

struct KeptFiles {
    Registration registration;
    char *prefix;
    char *list_key;
    bool is_in_doubt; /* A change has failed, so etcd must be asked for the rest. */
    Pb__KeptFiles *list;
    int64_t list_revision; /* 0 if etcd has none. */
    GHashTable *digests;   /* That etcd has pieces of, listed or not. */
};

static Pb__KeptFiles *empty_list(void) {
    return message_copy(&(Pb__KeptFiles)PB__KEPT_FILES__INIT);
}

KeptFiles *kept_files_new(Registration registration, const char *prefix) {
    KeptFiles *kept = g_new(KeptFiles, 1);
    *kept = (KeptFiles){.registration = registration,
                        .prefix = g_strdup(prefix),
                        .list_key = g_strconcat(prefix, LIST_NAME, NULL),
                        .list = empty_list(),
                        .digests = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return kept;
}

void kept_files_free(void *data) {
    KeptFiles *kept = data;
    g_free(kept->prefix);
    g_free(kept->list_key);
    message_free(kept->list);
    g_hash_table_unref(kept->digests);
    g_free(kept);
}

static char *pieces_prefix(const KeptFiles *kept, const char *digest) {
    return g_strconcat(kept->prefix, digest, "/", NULL);
}

static bool fail_damaged(const KeptFiles *kept, GError **error) {
    return fail(
        error,
        "the checkpoint under the key %s in etcd is damaged\nhint: Delete the keys that begin so, and "
        "resume the changefeed with --overwrite-checkpoint-ts.",
        kept->prefix);
}

static bool check_list(const KeptFiles *kept, const Pb__KeptFiles *list, GError **error) {
    for (size_t i = 0; i < list->n_files; i++) {
        const Pb__KeptFile *file = list->files[i];
        if (file->kind >= SINK_FILE_KINDS)
            return fail(error, "a newer ringfeed has written %s in etcd\nhint: Upgrade this appliance.",
                        kept->list_key);
        if ((i > 0 && file->kind <= list->files[i - 1]->kind) || file->size > FILE_BYTES_MAX)
            return fail_damaged(kept, error);
    }
    return true;
}

static Pb__KeptFiles *read_list(const KeptFiles *kept, const EtcdEntry *entry, GError **error) {
    if (entry == NULL)
        return empty_list();
    g_auto(Buffer) plain = {0};
    if (!membership_unseal(kept->registration.membership, entry->key, entry->value, &plain, error))
        return NULL;
    g_autoptr(Pb__KeptFiles) list = pb__kept_files__unpack(NULL, plain.size, plain.data);
    bool is_sound = list == NULL ? fail_damaged(kept, error) : check_list(kept, list, error);
    return is_sound ? g_steal_pointer(&list) : NULL;
}

/* Returns the list's entry, or NULL. */
static const EtcdEntry *survey(KeptFiles *kept, const GPtrArray *entries) {
    const EtcdEntry *list = NULL;
    g_hash_table_remove_all(kept->digests);
    for (guint i = 0; i < entries->len; i++) {
        const EtcdEntry *entry = entries->pdata[i];
        if (!g_str_has_prefix(entry->key, kept->prefix))
            continue;
        const char *name = entry->key + strlen(kept->prefix);
        if (g_str_equal(name, LIST_NAME))
            list = entry;
        else if (strcspn(name, "/") == DIGEST_DIGITS)
            g_hash_table_add(kept->digests, g_strndup(name, DIGEST_DIGITS));
    }
    return list;
}

static bool learn(KeptFiles *kept, const GPtrArray *entries, bool accepts_others, GError **error) {
    const EtcdEntry *entry = survey(kept, entries);
    g_autoptr(Pb__KeptFiles) list = read_list(kept, entry, error);
    if (list == NULL)
        return false;
    if (!accepts_others && entry != NULL && entry->revision != kept->list_revision &&
        list->writer != kept->registration.revision)
        return fail_as(error, RF_ERROR_PASSING,
                       "another appliance has taken the changefeed over\nhint: Try again.");
    message_replace(&kept->list, list);
    kept->list_revision = entry == NULL ? 0 : entry->revision;
    kept->is_in_doubt = false;
    return true;
}

static GBytes *join_pieces(const KeptFiles *kept, const GPtrArray *entries, const Pb__KeptFile *file,
                           GError **error) {
    g_autofree char *prefix = pieces_prefix(kept, file->digest);
    g_autofree uint8_t *content = g_malloc(MAX(file->size, 1));
    size_t size = 0;
    for (guint i = 0; i < entries->len; i++) {
        const EtcdEntry *entry = entries->pdata[i];
        g_auto(Buffer) piece = {0};
        if (!g_str_has_prefix(entry->key, prefix))
            continue;
        if (!membership_unseal(kept->registration.membership, entry->key, entry->value, &piece, error))
            return NULL;
        size_t count = ZSTD_decompress(content + size, file->size - size, piece.data, piece.size);
        size += ZSTD_isError(count) ? 0 : count;
    }
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, content, size);
    if (g_str_equal(digest, file->digest))
        return g_bytes_new_take(g_steal_pointer(&content), size);
    fail_damaged(kept, error);
    return NULL;
}

bool kept_files_load(KeptFiles *kept, const GPtrArray *entries, FileSet *set, GError **error) {
    if (!learn(kept, entries, true, error))
        return false;
    for (size_t i = 0; i < kept->list->n_files; i++) {
        const Pb__KeptFile *file = kept->list->files[i];
        set->contents[file->kind] = file->digest[0] == '\0'
                                        ? g_bytes_new(file->content.data, file->content.len)
                                        : join_pieces(kept, entries, file, error);
        if (set->contents[file->kind] == NULL)
            return false;
    }
    return true;
}

static Pb__KeptFiles *list_of(const FileSet *set, int64_t writer) {
    Pb__KeptFile files[SINK_FILE_KINDS];
    Pb__KeptFile *pointers[SINK_FILE_KINDS];
    g_autoptr(GPtrArray) digests = g_ptr_array_new_with_free_func(g_free);
    Pb__KeptFiles list = PB__KEPT_FILES__INIT;
    list.files = pointers;
    list.writer = writer;
    for (SinkFileKind kind = 0; kind < SINK_FILE_KINDS; kind++) {
        GBytes *content = set->contents[kind];
        if (content == NULL)
            continue;
        Pb__KeptFile *file = &files[kind];
        *file = (Pb__KeptFile)PB__KEPT_FILE__INIT;
        file->kind = kind;
        file->size = g_bytes_get_size(content);
        if (file->size <= SMALL_FILE_BYTES) {
            file->content = field_of_slice(slice_of(g_bytes_get_data(content, NULL), file->size));
        } else {
            file->digest = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, content);
            g_ptr_array_add(digests, file->digest);
        }
        pointers[list.n_files++] = file;
    }
    return message_copy(&list);
}

static bool have_same_files(const Pb__KeptFiles *left, const Pb__KeptFiles *right) {
    for (size_t i = 0; i < MIN(left->n_files, right->n_files); i++) {
        const Pb__KeptFile *one = left->files[i];
        const Pb__KeptFile *other = right->files[i];
        if (one->kind != other->kind || !g_str_equal(one->digest, other->digest) ||
            !slice_equal(slice_of_field(one->content), slice_of_field(other->content)))
            return false;
    }
    return left->n_files == right->n_files;
}

static bool has_digest(const Pb__KeptFiles *list, const char *digest) {
    for (size_t i = 0; i < list->n_files; i++) {
        if (g_str_equal(list->files[i]->digest, digest))
            return true;
    }
    return false;
}

static bool put_sealed(const KeptFiles *kept, EtcdTxn *txn, const char *key, Slice plain, GError **error) {
    g_auto(Buffer) sealed = {0};
    if (!membership_seal(kept->registration.membership, key, plain, &sealed, error))
        return false;
    etcd_txn_put(txn, key, buffer_slice(&sealed), 0);
    return true;
}

static bool commit(KeptFiles *kept, EtcdTxn *txn, int64_t *revision, GError **error) {
    const Registration *registration = &kept->registration;
    etcd_txn_if_revision(txn, registration->key, registration->revision);
    etcd_txn_if_revision(txn, kept->list_key, kept->list_revision);
    bool is_answered = etcd_commit(membership_etcd(registration->membership), txn, revision, error);
    kept->is_in_doubt = !is_answered || *revision == 0;
    if (is_answered && *revision == 0)
        fail_as(error, RF_ERROR_PASSING,
                "etcd refused the checkpoint, as it does once this appliance has lost its lease or the "
                "changefeed\nhint: Try again.");
    return !kept->is_in_doubt;
}

static bool put_piece(KeptFiles *kept, const char *key, Slice piece, GError **error) {
    g_auto(Buffer) packed = {0};
    size_t room = ZSTD_compressBound(piece.size);
    packed.size =
        ZSTD_compress(buffer_reserve(&packed, room), room, piece.data, piece.size, COMPRESSION_LEVEL);
    if (ZSTD_isError(packed.size))
        return fail_as(error, RF_ERROR_PASSING, "could not compress %s\nhint: Free some memory.", key);
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    int64_t revision = 0;
    return put_sealed(kept, txn, key, buffer_slice(&packed), error) && commit(kept, txn, &revision, error);
}

static bool put_pieces(KeptFiles *kept, const char *digest, GBytes *content, GError **error) {
    g_autofree char *prefix = pieces_prefix(kept, digest);
    Slice rest = slice_of(g_bytes_get_data(content, NULL), g_bytes_get_size(content));
    if (rest.size > FILE_BYTES_MAX)
        return fail(error,
                    "the sink's notes are too large for etcd\nhint: Give the changefeed fewer tables.");
    g_hash_table_add(kept->digests, g_strdup(digest));
    for (unsigned number = 0; rest.size > 0; number++) {
        g_autofree char *key = g_strdup_printf("%s%06u", prefix, number);
        Slice piece = {0};
        wire_take(&rest, MIN(rest.size, PIECE_BYTES), &piece);
        if (!put_piece(kept, key, piece, error))
            return false;
    }
    return true;
}

/* Should the commit fail, the digests are surveyed anew. */
static void delete_unlisted(KeptFiles *kept, const Pb__KeptFiles *list, EtcdTxn *txn) {
    GHashTableIter digests;
    void *digest = NULL;
    g_hash_table_iter_init(&digests, kept->digests);
    for (int count = 0; count < DELETIONS_MAX && g_hash_table_iter_next(&digests, &digest, NULL);) {
        if (has_digest(list, digest))
            continue;
        g_autofree char *prefix = pieces_prefix(kept, digest);
        etcd_txn_delete_prefix(txn, prefix);
        g_hash_table_iter_remove(&digests);
        count++;
    }
}

static bool put_list(KeptFiles *kept, const Pb__KeptFiles *list, GError **error) {
    g_autoptr(EtcdTxn) txn = etcd_txn_new();
    g_auto(Buffer) packed = {0};
    message_pack(list, &packed);
    if (list->n_files == 0) {
        etcd_txn_delete_prefix(txn, kept->prefix);
        g_hash_table_remove_all(kept->digests);
    } else if (put_sealed(kept, txn, kept->list_key, buffer_slice(&packed), error)) {
        delete_unlisted(kept, list, txn);
    } else {
        return false;
    }
    int64_t revision = 0;
    if (!commit(kept, txn, &revision, error))
        return false;
    message_replace(&kept->list, list);
    kept->list_revision = list->n_files == 0 ? 0 : revision;
    return true;
}

static bool settle_doubt(KeptFiles *kept, GError **error) {
    g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func(etcd_entry_free);
    return etcd_list(membership_etcd(kept->registration.membership), kept->prefix, entries, NULL, error) &&
           learn(kept, entries, false, error);
}

bool kept_files_store(KeptFiles *kept, const FileSet *set, GError **error) {
    if (kept->is_in_doubt && !settle_doubt(kept, error))
        return false;
    g_autoptr(Pb__KeptFiles) list = list_of(set, kept->registration.revision);
    if (have_same_files(list, kept->list))
        return true;
    for (size_t i = 0; i < list->n_files; i++) {
        const Pb__KeptFile *file = list->files[i];
        if (file->digest[0] != '\0' && !has_digest(kept->list, file->digest) &&
            !put_pieces(kept, file->digest, set->contents[file->kind], error))
            return false;
    }
    return put_list(kept, list, error);
}
