#include "appliance/rules/helper_tables.h"

enum {
    STATE_FORMAT = 1
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pb__OnlineDdlState, message_free)

/* What a name stands for, until its next version. */
typedef struct {
    Position from;
    Pb__HelperTable *helper; /* NULL for no helper. */
} Version;

struct HelperTables {
    GHashTable *histories; /* By span: an array of Version, oldest first. */
};

static void version_clear(void *element) {
    message_free(((Version *)element)->helper);
}

static void add_version(HelperTables *tables, const char *span, const Pb__HelperTable *helper,
                        Position from) {
    GArray *history = g_hash_table_lookup(tables->histories, span);
    if (history == NULL) {
        history = g_array_new(false, false, sizeof(Version));
        g_array_set_clear_func(history, version_clear);
        g_hash_table_insert(tables->histories, g_strdup(span), history);
    }
    Version version = {from, message_copy(helper)};
    g_array_append_val(history, version);
}

void helper_tables_put(HelperTables *tables, const Pb__HelperTable *helper, Position from) {
    add_version(tables, helper->span, helper, from);
}

void helper_tables_remove(HelperTables *tables, const char *span, Position from) {
    if (helper_tables_at(tables, span, from) != NULL)
        add_version(tables, span, NULL, from);
}

static bool check_state(const Pb__OnlineDdlState *state, GError **error) {
    if (state == NULL)
        return fail(error, "the checkpoint's record of online schema changes is damaged\n"
                           "hint: Copy the data again, under a new --changefeed-id.");
    return state->format <= STATE_FORMAT || fail(error,
                                                 "the checkpoint's record of online schema changes has "
                                                 "format %u, and this ringfeed reads up to %d\n"
                                                 "hint: Run the newer ringfeed that wrote it.",
                                                 state->format, STATE_FORMAT);
}

HelperTables *helper_tables_new(const Pb__Mark *checkpoint, GError **error) {
    g_autoptr(Pb__OnlineDdlState) state =
        pb__online_ddl_state__unpack(NULL, checkpoint->online_ddl.len, checkpoint->online_ddl.data);
    if (!check_state(state, error))
        return NULL;
    HelperTables *tables = g_new(HelperTables, 1);
    tables->histories = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < state->n_helpers; i++)
        helper_tables_put(tables, state->helpers[i], (Position){0, 0});
    return tables;
}

void helper_tables_free(HelperTables *tables) {
    if (tables == NULL)
        return;
    g_hash_table_unref(tables->histories);
    g_free(tables);
}

/* How many versions have begun by then. */
static guint count_begun(const GArray *history, Position position) {
    guint count = history->len;
    while (count > 0 && position_before(position, g_array_index(history, Version, count - 1).from))
        count--;
    return count;
}

static Pb__HelperTable *helper_at(const GArray *history, Position position) {
    guint count = history == NULL ? 0 : count_begun(history, position);
    return count == 0 ? NULL : g_array_index(history, Version, count - 1).helper;
}

const Pb__HelperTable *helper_tables_at(const HelperTables *tables, const char *span, Position position) {
    return helper_at(g_hash_table_lookup(tables->histories, span), position);
}

GPtrArray *helper_tables_list(const HelperTables *tables, Position position) {
    GPtrArray *helpers = g_ptr_array_new();
    GHashTableIter all;
    void *history = NULL;
    g_hash_table_iter_init(&all, tables->histories);
    while (g_hash_table_iter_next(&all, NULL, &history)) {
        Pb__HelperTable *helper = helper_at(history, position);
        if (helper != NULL)
            g_ptr_array_add(helpers, helper);
    }
    return helpers;
}

bool helper_tables_know(const HelperTables *tables, const char *span) {
    return g_hash_table_contains(tables->histories, span);
}

/* Returns whether nothing of it is left. */
static gboolean forget_past(void *span, void *value, void *checkpoint) {
    (void)span;
    GArray *history = value;
    Position position = *(const Position *)checkpoint;
    guint count = count_begun(history, position);
    if (count > 0)
        g_array_remove_range(history, 0, helper_at(history, position) == NULL ? count : count - 1);
    return history->len == 0;
}

void helper_tables_pass(HelperTables *tables, uint64_t checkpoint_ts, Buffer *state) {
    Position checkpoint = position_end_of(checkpoint_ts);
    g_hash_table_foreach_remove(tables->histories, forget_past, &checkpoint);
    g_autoptr(GPtrArray) helpers = helper_tables_list(tables, checkpoint);
    Pb__OnlineDdlState record = PB__ONLINE_DDL_STATE__INIT;
    record.format = STATE_FORMAT;
    record.helpers = (Pb__HelperTable **)helpers->pdata;
    record.n_helpers = helpers->len;
    if (helpers->len > 0)
        message_pack(&record, state);
}
