#include "appliance/config/task.h"

#include "appliance/config/task_instance.h"
#include "appliance/config/task_server.h"
#include "appliance/rules/spelling.h"

#include <inttypes.h>

enum {
    FIRST_EVENT_OFFSET = 4
};

typedef struct {
    TaskFile *task;
    GPtrArray *files;   /* TaskFile, one for each source. */
    GHashTable *used;   /* The nodes of the rules, and the roots of the files, that an instance names. */
    GPtrArray *sources; /* Pb__Source */
    Pb__Changefeed__Mode mode;
} Reading;

static void reading_clear(Reading *reading) {
    g_clear_pointer(&reading->task, task_file_free);
    g_ptr_array_unref(reading->files);
    g_hash_table_unref(reading->used);
    g_ptr_array_unref(reading->sources);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reading, reading_clear)

static bool fail_for_id(const TaskFile *file, const Node *section, const char *rest, GError **error) {
    const Node *id = task_child(section, "source-id");
    g_autofree char *quoted = spelling_quote(id->text);
    return tree_fail(&file->source, id->line, error, "the source-id %s %s", quoted, rest);
}

/* The file with the same source-id as `section`, or NULL. */
static const TaskFile *find_file(const Reading *reading, const Node *section) {
    for (guint i = 0; i < reading->files->len; i++) {
        const TaskFile *file = reading->files->pdata[i];
        if (g_str_equal(task_text(file->root, "source-id"), task_text(section, "source-id")))
            return file;
    }
    return NULL;
}

static bool read_source_files(Reading *reading, const char *const *paths, GError **error) {
    for (const char *const *path = paths; path != NULL && *path != NULL; path++) {
        g_autoptr(TaskFile) file = task_file_read(*path, source_keys, reading->task->warnings, error);
        if (file == NULL)
            return false;
        if (find_file(reading, file->root) != NULL)
            return fail_for_id(file, file->root, "is in an earlier file too\nhint: Give each source its own.",
                               error);
        g_ptr_array_add(reading->files, g_steal_pointer(&file));
    }
    return true;
}

static bool read_mode(Reading *reading, GError **error) {
    const Node *mode = task_child(reading->task->root, "task-mode");
    if (g_ascii_strcasecmp(mode->text, "all") == 0)
        reading->mode = PB__CHANGEFEED__MODE__ALL;
    else if (g_ascii_strcasecmp(mode->text, "full") == 0)
        reading->mode = PB__CHANGEFEED__MODE__FULL;
    else if (g_ascii_strcasecmp(mode->text, "incremental") == 0)
        reading->mode = PB__CHANGEFEED__MODE__INCREMENTAL;
    else
        return tree_fail(&reading->task->source, mode->line, error,
                         "the task-mode %s works with dump files, and ringfeed has none\n"
                         "hint: Use all, full or incremental.",
                         mode->text);
    return true;
}

/* Empty for the binlog's end. */
static char *start_of(const TaskInstance *instance, GError **error) {
    const Node *meta = task_child(instance->node, "meta");
    const char *file = task_text(meta, "binlog-name");
    const char *gtids = task_text(meta, "binlog-gtid");
    if (instance->copies || meta == NULL) {
        if (meta != NULL)
            task_file_warn(instance->task, meta, "meta has no effect unless the task-mode is incremental");
        if (!instance->copies)
            task_file_warn(instance->task, instance->node,
                           "this instance has no meta, so its first run starts at the binlog's end");
        return g_strdup("");
    }
    if (gtids[0] != '\0' && (file[0] == '\0' || task_bool(instance->source->root, "enable-gtid", false)))
        return g_strdup(gtids);
    uint64_t offset = task_number(meta, "binlog-pos", 0);
    if (file[0] != '\0')
        return g_strdup_printf("%s:%" PRIu64, file, MAX(offset, FIRST_EVENT_OFFSET));
    tree_fail(&instance->task->source, meta->line, error,
              "meta does not say where to start\nhint: Give binlog-name and binlog-pos, or binlog-gtid.");
    return NULL;
}

static bool add_source(Reading *reading, const Node *node, GError **error) {
    const TaskFile *file = find_file(reading, node);
    if (file == NULL)
        return fail_for_id(reading->task, node,
                           "is in none of the sources' files\nhint: Give its file with --source-config.",
                           error);
    if (!g_hash_table_add(reading->used, file->root))
        return fail_for_id(reading->task, node, "is listed twice\nhint: Give one instance all its rules.",
                           error);
    TaskInstance instance = {.task = reading->task,
                             .source = file,
                             .node = node,
                             .copies = reading->mode != PB__CHANGEFEED__MODE__INCREMENTAL,
                             .used = reading->used};
    g_autofree char *uri = task_server_uri(file, task_child(file->root, "from"), error);
    g_autofree char *start = uri == NULL ? NULL : start_of(&instance, error);
    g_autoptr(Pb__Config) config = start == NULL ? NULL : task_instance_config(&instance, error);
    if (config == NULL)
        return false;
    Pb__Source source = PB__SOURCE__INIT;
    source.id = (char *)task_text(node, "source-id");
    source.uri = uri;
    source.start_at = start;
    source.config = config;
    g_ptr_array_add(reading->sources, message_copy(&source));
    return true;
}

static bool add_sources(Reading *reading, GError **error) {
    const Node *instances = task_child(reading->task->root, "mysql-instances");
    for (guint i = 0; i < task_count(instances); i++) {
        if (!add_source(reading, task_item(instances, i), error))
            return false;
    }
    for (guint i = 0; i < reading->files->len; i++) {
        const TaskFile *file = reading->files->pdata[i];
        if (!g_hash_table_contains(reading->used, file->root))
            return fail_for_id(
                file, file->root,
                "is not among the task's mysql-instances\nhint: List it there, or leave this file out.",
                error);
    }
    return true;
}

static void warn_of_unused_rules(const Reading *reading) {
    static const char *const sections[] = {"routes",           "filters",          "expression-filter",
                                           "block-allow-list", "black-white-list", "mydumpers",
                                           "syncers"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++) {
        const Node *rules = task_child(reading->task->root, sections[i]);
        for (guint n = 0; n < task_count(rules); n++) {
            const Node *rule = task_item(rules, n);
            g_autofree char *quoted = spelling_quote(rule->key);
            if (!g_hash_table_contains(reading->used, rule))
                task_file_warn(reading->task, rule, "%s under %s has no effect: no instance names it", quoted,
                               sections[i]);
        }
    }
}

/* A task's name may hold anything, and an id only letters, digits and single hyphens. */
static char *id_of(const TaskFile *task) {
    const Node *name = task_child(task->root, "name");
    g_autoptr(GString) id = g_string_new(NULL);
    for (const char *next = name->text; *next != '\0'; next++) {
        if (!g_ascii_isalnum(*next))
            continue;
        if (id->len > 0 && !g_ascii_isalnum(next[-1]))
            g_string_append_c(id, '-');
        g_string_append_c(id, *next);
    }
    if (id->len == 0 || !g_str_is_ascii(name->text)) { /* Names that differ only there stay apart. */
        g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, name->text, -1);
        g_string_append_printf(id, "%s-%.8s", id->len == 0 ? "task" : "", hash);
    }
    if (!g_str_equal(id->str, name->text))
        task_file_warn(task, name,
                       "the changefeed's id is %s, since an id has only letters, digits and hyphens",
                       id->str);
    return g_strdup(id->str);
}

static Pb__Changefeed *define(Reading *reading, GError **error) {
    const TaskFile *task = reading->task;
    g_autofree char *id = id_of(task);
    g_autofree char *sink_uri = task_server_uri(task, task_child(task->root, "target-database"), error);
    g_autoptr(Pb__Config) config = sink_uri == NULL ? NULL : task_common_config(task, error);
    if (config == NULL || !read_mode(reading, error) || !add_sources(reading, error))
        return NULL;
    warn_of_unused_rules(reading);
    Pb__Changefeed definition = PB__CHANGEFEED__INIT;
    definition.id = id;
    definition.mode = reading->mode;
    definition.sink_uri = sink_uri;
    definition.config = config;
    definition.sources = (Pb__Source **)reading->sources->pdata;
    definition.n_sources = reading->sources->len;
    return message_copy(&definition);
}

Pb__Changefeed *config_read_task(const char *task_path, const char *const *source_paths, GPtrArray *warnings,
                                 GError **error) {
    g_auto(Reading) reading = {.task = task_file_read(task_path, task_keys, warnings, error),
                               .files = g_ptr_array_new_with_free_func((GDestroyNotify)task_file_free),
                               .used = g_hash_table_new(NULL, NULL),
                               .sources = g_ptr_array_new_with_free_func(message_free)};
    return reading.task != NULL && read_source_files(&reading, source_paths, error) ? define(&reading, error)
                                                                                    : NULL;
}
