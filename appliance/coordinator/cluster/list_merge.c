#include "appliance/coordinator/cluster/list_merge.h"

#include <glib.h>
#include <string.h>

static json_t *items_of(const json_t *answer) {
    json_t *items = json_object_get(answer, "items");
    return items != NULL ? items : json_object_get(answer, "changefeeds");
}

static const char *text_at(const json_t *item, const char *name) {
    const char *text = json_string_value(json_object_get(item, name));
    return text == NULL ? "" : text;
}

/* Only a diagnosis has a severity. */
static int urgency_of(const json_t *item) {
    const char *severity = text_at(item, "severity");
    return g_str_equal(severity, "problem") ? 2 : g_str_equal(severity, "notice");
}

static int compare_items(const void *left, const void *right) {
    const json_t *a = *(json_t *const *)left;
    const json_t *b = *(json_t *const *)right;
    json_int_t a_lag_ms = json_integer_value(json_object_get(a, "checkpoint_lag_ms"));
    json_int_t b_lag_ms = json_integer_value(json_object_get(b, "checkpoint_lag_ms"));
    if (urgency_of(a) != urgency_of(b))
        return urgency_of(b) - urgency_of(a);
    if (urgency_of(a) > 0 && a_lag_ms != b_lag_ms)
        return a_lag_ms > b_lag_ms ? -1 : 1;
    return strcmp(text_at(a, "id"), text_at(b, "id"));
}

void list_merge(json_t *own, json_t *answers, HolderOf holder_of, void *context) {
    json_t *items = items_of(own);
    g_autoptr(GPtrArray) merged = g_ptr_array_new();
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *holder = holder_of(context, text_at(json_array_get(items, i), "id"));
        if (holder == NULL || !json_is_object(json_object_get(answers, holder)))
            g_ptr_array_add(merged, json_incref(json_array_get(items, i)));
    }
    for (void *next = json_object_iter(answers); next != NULL; next = json_object_iter_next(answers, next)) {
        const json_t *theirs = items_of(json_object_iter_value(next));
        for (size_t i = 0; i < json_array_size(theirs); i++) {
            const char *holder = holder_of(context, text_at(json_array_get(theirs, i), "id"));
            if (g_strcmp0(holder, json_object_iter_key(next)) == 0)
                g_ptr_array_add(merged, json_incref(json_array_get(theirs, i)));
        }
    }
    g_ptr_array_sort(merged, compare_items);
    json_array_clear(items);
    for (guint i = 0; i < merged->len; i++)
        json_array_append_new(items, merged->pdata[i]);
    if (json_object_get(own, "total") != NULL)
        json_object_set_new(own, "total", json_integer(merged->len));
}
