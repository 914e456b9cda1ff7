/* One of DM's files, held against the table of its keys. After that, its values can be read without checks.
 */
#pragma once

#include "appliance/config/tree.h"

#include <stdint.h>

typedef enum {
    TASK_ANY, /* Only for a key that has no effect. */
    TASK_BOOL,
    TASK_NUMBER,
    TASK_TEXT,
    TASK_TEXTS,
    TASK_SECTION,
    TASK_SECTIONS, /* A list of them. */
    TASK_NAMED,    /* Sections under names of the user's choice. */
} TaskKeyType;

typedef struct TaskKey TaskKey;

struct TaskKey {
    const char *name;
    TaskKeyType type;
    const TaskKey *keys; /* Of a section; the last has no name. */
    bool is_required;
    uint64_t most;
    const char *const *choices;
    bool (*check)(const char *text, GError **error);
    const char *why_idle; /* May be NULL. */
    const char *refusal;  /* The cause and the hint, where passing over a value would do harm. */
};

extern const TaskKey task_keys[];
extern const TaskKey source_keys[];

typedef struct {
    TreeSource source;
    Node *root;
    GPtrArray *warnings; /* May be NULL. */
} TaskFile;

/* Borrows `path` and `warnings`. */
TaskFile *task_file_read(const char *path, const TaskKey *keys, GPtrArray *warnings, GError **error);
void task_file_free(TaskFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TaskFile, task_file_free)

/* A warning that has been given is not given again. */
void task_file_warn(const TaskFile *file, const Node *node, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Each takes NULL for `section`. A key that is missing or null gives NULL, "", `usual` or no items. */
const Node *task_child(const Node *section, const char *key);
const char *task_text(const Node *section, const char *key);
bool task_bool(const Node *section, const char *key, bool usual);
uint64_t task_number(const Node *section, const char *key, uint64_t usual);
guint task_count(const Node *list);
const Node *task_item(const Node *list, guint index);
