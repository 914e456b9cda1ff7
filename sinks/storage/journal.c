#include "sinks/storage/journal.h"

#include "sinks/storage/journal.pb-c.h"

#include <sys/stat.h>

enum {
    JOURNAL_FORMAT = 1,
    /* For a DROP before the statement, and for a copy after it that sorts before the views. */
    VERSIONS_PER_TABLE = 3,
};

struct Journal {
    GMutex lock;
    char *path;
    bool has_changed;
    GHashTable *tables; /* Pb__JournalProgress, by its span. */
    GTree *planned;     /* Pb__JournalStatement, as key and value. */
    GBytes *coverage;   /* May be NULL. */
    uint64_t rows_expected;
    uint64_t rows_copied;
    uint64_t newest_ddl_ts;
};

static Position position_of(const Pb__JournalStatement *statement) {
    return (Position){statement->ts, statement->ordinal};
}

static int compare_statements(const void *a, const void *b, void *data) {
    (void)data;
    return position_before(position_of(b), position_of(a)) - position_before(position_of(a), position_of(b));
}

Journal *journal_new(const char *checkpoint_path) {
    Journal *journal = g_new0(Journal, 1);
    g_mutex_init(&journal->lock);
    journal->path = g_strconcat(checkpoint_path, ".progress", NULL);
    journal->tables = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, message_free);
    journal->planned = g_tree_new_full(compare_statements, NULL, NULL, message_free);
    return journal;
}

void journal_free(Journal *journal) {
    g_mutex_clear(&journal->lock);
    g_free(journal->path);
    g_hash_table_unref(journal->tables);
    g_tree_unref(journal->planned);
    g_bytes_unref(journal->coverage);
    g_free(journal);
}

static void keep_table(Journal *journal, const Pb__JournalProgress *table) {
    Pb__JournalProgress *kept = message_copy(table);
    g_hash_table_replace(journal->tables, kept->span, kept);
}

static void keep_statement(Journal *journal, const Pb__JournalStatement *statement) {
    Pb__JournalStatement *kept = message_copy(statement);
    g_tree_replace(journal->planned, kept, kept);
}

static GBytes *bytes_or_null(ProtobufCBinaryData field) {
    return field.len == 0 ? NULL : g_bytes_new(field.data, field.len);
}

static ProtobufCBinaryData field_of_bytes(GBytes *bytes) {
    ProtobufCBinaryData field = {0};
    if (bytes != NULL)
        field.data = (uint8_t *)g_bytes_get_data(bytes, &field.len);
    return field;
}

static void restore(Journal *journal, const Pb__Journal *stored, SinkState *state) {
    for (size_t i = 0; i < stored->n_tables; i++) {
        const Pb__JournalProgress *table = stored->tables[i];
        SavedProgress saved = {g_strdup(table->span),
                               {1, {table->ts, table->ordinal}, table->copy, bytes_or_null(table->cursor)}};
        g_array_append_val(state->progress, saved);
        keep_table(journal, table);
    }
    for (size_t i = 0; i < stored->n_planned; i++) {
        SavedDdl saved = {position_of(stored->planned[i]), message_copy(stored->planned[i]->ddl)};
        g_array_append_val(state->ddls, saved);
        keep_statement(journal, stored->planned[i]);
    }
    journal->coverage = bytes_or_null(stored->coverage);
    state->coverage = bytes_or_null(stored->coverage);
    state->rows_expected = journal->rows_expected = stored->rows_expected;
    state->rows_copied = journal->rows_copied = stored->rows_copied;
    state->ahead_ts = journal->newest_ddl_ts = stored->newest_ddl_ts;
}

bool journal_load(Journal *journal, SinkState *state, GError **error) {
    g_autofree char *bytes = NULL;
    gsize size = 0;
    g_autoptr(GError) cause = NULL;
    if (!g_file_get_contents(journal->path, &bytes, &size, &cause))
        return g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT) ||
               fail(error,
                    "could not read the tables' progress: %s\nhint: Let this user read the data folder.",
                    cause->message);
    if (size > 0 && (uint8_t)bytes[0] > JOURNAL_FORMAT)
        return fail(error,
                    "%s has format %u, and this ringfeed reads up to %d\nhint: Run the newer ringfeed that "
                    "wrote it.",
                    journal->path, (uint8_t)bytes[0], JOURNAL_FORMAT);
    Pb__Journal *stored = size == 0 ? NULL : pb__journal__unpack(NULL, size - 1, (uint8_t *)bytes + 1);
    if (stored == NULL)
        return fail(error,
                    "%s is damaged\nhint: Delete it if the initial copy was finished; else start a new "
                    "changefeed.",
                    journal->path);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    restore(journal, stored, state);
    message_free(stored);
    return true;
}

void journal_move(Journal *journal, const char *span, const Progress *to) {
    Pb__JournalProgress table = PB__JOURNAL_PROGRESS__INIT;
    table.span = (char *)span;
    table.ts = to->position.ts;
    table.ordinal = to->position.ordinal;
    table.copy = to->copy;
    table.cursor = field_of_bytes(to->cursor);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    keep_table(journal, &table);
    journal->has_changed = true;
}

/* A sequence is of the same kind. */
static bool creates_table(const Pb__Ddl *ddl) {
    static const char words[] = "CREATE TABLE";
    return ddl->text.len >= strlen(words) && memcmp(ddl->text.data, words, strlen(words)) == 0;
}

/* Databases share one version, and so do tables, since their order does not matter. Takes NULL for `last`. */
static uint64_t versions_between(const Pb__Ddl *last, const Pb__Ddl *next) {
    if (last == NULL)
        return VERSIONS_PER_TABLE;
    if (creates_table(last) != creates_table(next))
        return VERSIONS_PER_TABLE;
    bool are_databases = last->kind == PB__DDL__KIND__CREATE_DATABASE && next->kind == last->kind;
    return are_databases || creates_table(next) ? 0 : 1;
}

uint64_t journal_versions_needed(const GArray *statements) {
    return (uint64_t)statements->len * VERSIONS_PER_TABLE;
}

void journal_add(Journal *journal, const SinkAddition *addition, uint64_t first_version) {
    for (guint i = 0; i < addition->progress->len; i++) {
        const SavedProgress *saved = &g_array_index(addition->progress, SavedProgress, i);
        journal_move(journal, saved->span, &saved->progress);
    }
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    Pb__JournalStatement statement = PB__JOURNAL_STATEMENT__INIT;
    statement.version = first_version;
    for (guint i = 0; i < addition->ddls->len; i++) {
        const SavedDdl *saved = &g_array_index(addition->ddls, SavedDdl, i);
        statement.ts = saved->position.ts;
        statement.ordinal = saved->position.ordinal;
        statement.version += versions_between(statement.ddl, saved->planned);
        statement.ddl = saved->planned;
        keep_statement(journal, &statement);
    }
    g_bytes_unref(journal->coverage);
    journal->coverage = bytes_or_null(field_of_bytes(addition->coverage));
    journal->rows_expected = addition->rows_expected;
    journal->has_changed = true;
}

uint64_t journal_planned_version(Journal *journal, Position position) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    const Pb__JournalStatement *statement = g_tree_lookup(
        journal->planned, &(Pb__JournalStatement){.ts = position.ts, .ordinal = position.ordinal});
    return statement == NULL ? 0 : statement->version;
}

/* The source's own statements need no record: a replay writes the same files. */
void journal_note_ddl(Journal *journal, Position position) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    if (!g_tree_remove(journal->planned,
                       &(Pb__JournalStatement){.ts = position.ts, .ordinal = position.ordinal}))
        journal->newest_ddl_ts = MAX(journal->newest_ddl_ts, position.ts);
    journal->has_changed = true;
}

void journal_note_checkpoint(Journal *journal, const SinkCheckpoint *checkpoint) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    journal->rows_copied = checkpoint->rows_copied;
    /* Those that a rule or an operator has passed over never come to the sink. */
    if (!checkpoint->is_copying && g_tree_nnodes(journal->planned) > 0) {
        g_tree_remove_all(journal->planned);
        journal->has_changed = true;
    }
}

static gboolean is_being_copied(void *span, void *table, void *data) {
    (void)span;
    (void)data;
    return ((const Pb__JournalProgress *)table)->copy != COPY_DONE;
}

bool journal_is_copying(Journal *journal) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    return g_tree_nnodes(journal->planned) > 0 ||
           g_hash_table_find(journal->tables, is_being_copied, NULL) != NULL;
}

static gboolean is_passed(void *span, void *table, void *saved_ts) {
    return !is_being_copied(span, table, NULL) &&
           ((const Pb__JournalProgress *)table)->ts <= *(const uint64_t *)saved_ts;
}

static void add_value(void *key, void *value, void *array) {
    (void)key;
    g_ptr_array_add(array, value);
}

static void pack(const Journal *journal, Buffer *out) {
    g_autoptr(GPtrArray) tables = g_ptr_array_new();
    g_hash_table_foreach(journal->tables, add_value, tables);
    g_autoptr(GPtrArray) planned = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(journal->planned); node != NULL; node = g_tree_node_next(node))
        g_ptr_array_add(planned, g_tree_node_value(node));
    Pb__Journal stored = PB__JOURNAL__INIT;
    stored.tables = (Pb__JournalProgress **)tables->pdata;
    stored.n_tables = tables->len;
    stored.planned = (Pb__JournalStatement **)planned->pdata;
    stored.n_planned = planned->len;
    stored.coverage = field_of_bytes(journal->coverage);
    stored.rows_expected = journal->rows_expected;
    stored.rows_copied = journal->rows_copied;
    stored.newest_ddl_ts = journal->newest_ddl_ts;
    buffer_add_byte(out, JOURNAL_FORMAT);
    message_pack(&stored, out);
}

/* False if the file has all that there is. */
static bool pack_changes(Journal *journal, uint64_t saved_ts, Buffer *out) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&journal->lock);
    if (!journal->has_changed)
        return false;
    journal->has_changed = false;
    g_hash_table_foreach_remove(journal->tables, is_passed, &saved_ts);
    pack(journal, out);
    return true;
}

bool journal_save(Journal *journal, uint64_t saved_ts, GError **error) {
    g_auto(Buffer) bytes = {0};
    if (!pack_changes(journal, saved_ts, &bytes))
        return true;
    g_autofree char *folder = g_path_get_dirname(journal->path);
    g_mkdir_with_parents(folder, S_IRWXU);
    g_autoptr(GError) cause = NULL;
    return g_file_set_contents_full(journal->path, (const char *)bytes.data, (gssize)bytes.size,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    S_IRUSR | S_IWUSR, &cause) ||
           fail_as(error, RF_ERROR_PASSING,
                   "could not save the tables' progress: %s\nhint: Free some space in the data folder.",
                   cause->message);
}
