#include "appliance/collector/shard/registry.h"

static ShardMode mode_of(const Pb__Config *config) {
    if (config != NULL && g_str_equal(config->shard_mode, "optimistic"))
        return config->strict_optimistic_shard_mode ? SHARD_MODE_STRICT : SHARD_MODE_OPTIMISTIC;
    return config != NULL && g_str_equal(config->shard_mode, "pessimistic") ? SHARD_MODE_PESSIMISTIC
                                                                            : SHARD_MODE_NONE;
}

Registry registry_of(const Sink *sink, const Pb__Changefeed *definition) {
    const Pb__Leg *leg = definition->leg;
    return (Registry){.sink = sink->ops,
                      .ops = sink->ops->shards,
                      .definition = definition,
                      .whole = leg != NULL ? leg->changefeed_id : definition->id,
                      .source_id = leg != NULL ? leg->source_id : "",
                      .mode = mode_of(definition->config)};
}

static size_t source_count(const Registry *registry) {
    return registry->definition->leg != NULL ? registry->definition->leg->n_source_ids : 1;
}

static char *source_at(const Registry *registry, size_t index) {
    return registry->definition->leg != NULL ? registry->definition->leg->source_ids[index] : "";
}

bool registry_has_source(const Registry *registry, const char *source_id) {
    for (size_t i = 0; i < source_count(registry); i++) {
        if (g_str_equal(source_at(registry, i), source_id))
            return true;
    }
    return false;
}

static void saved_source_clear(void *data) {
    g_free(((SavedSource *)data)->id);
}

GArray *saved_sources_new(void) {
    GArray *sources = g_array_new(false, false, sizeof(SavedSource));
    g_array_set_clear_func(sources, saved_source_clear);
    return sources;
}

const SavedSource *saved_sources_find(const GArray *sources, const char *source_id) {
    for (guint i = 0; i < sources->len; i++) {
        if (g_str_equal(g_array_index(sources, SavedSource, i).id, source_id))
            return &g_array_index(sources, SavedSource, i);
    }
    return NULL;
}

bool registry_read_context(const Registry *registry, void *session, LockContext *context, GError **error) {
    size_t count = source_count(registry);
    g_autoptr(GArray) saved = saved_sources_new();
    if (count > 1 && !registry->ops->read_sources(session, registry->whole, saved, error))
        return false;
    ShardSource *sources = g_new(ShardSource, count);
    for (size_t i = 0; i < count; i++) {
        const SavedSource *found = saved_sources_find(saved, source_at(registry, i));
        sources[i] = (ShardSource){source_at(registry, i), found != NULL, found != NULL ? found->seen_us : 0};
    }
    if (count == 1)
        sources[0] = (ShardSource){sources[0].id, true, INT64_MAX};
    *context = (LockContext){registry->mode, registry->source_id, sources, count, g_get_real_time()};
    return true;
}

void lock_context_clear(LockContext *context) {
    g_free((void *)context->sources);
}

bool groups_are_identical(const Pb__ShardGroup *left, const Pb__ShardGroup *right) {
    g_auto(Buffer) packed_left = {0};
    g_auto(Buffer) packed_right = {0};
    message_pack(left, &packed_left);
    message_pack(right, &packed_right);
    return slice_equal(buffer_slice(&packed_left), buffer_slice(&packed_right));
}

static bool edit_alone(const Registry *registry, void *session, const char *target, GroupEdit edit,
                       void *data, GError **error) {
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func(message_free);
    if (!registry->ops->read_groups(session, registry->whole, target, false, found, error))
        return false;
    if (found->len == 0)
        g_ptr_array_add(found, group_new(target));
    g_autoptr(Pb__ShardGroup) group = message_copy(found->pdata[0]);
    if (!edit(data, session, group, error))
        return false;
    group_compact(group);
    return groups_are_identical(group, found->pdata[0]) ||
           registry->ops->write_group(session, registry->whole, group, locks_are_open(group), error);
}

bool registry_edit(const Registry *registry, void *session, const char *target, GroupEdit edit, void *data,
                   GError **error) {
    if (!registry->ops->enter(session, registry->whole, error))
        return false;
    bool is_edited = edit_alone(registry, session, target, edit, data, error);
    registry->ops->leave(session, registry->whole);
    return is_edited;
}

void registry_advance(const Registry *registry, Pb__ShardGroup *group, const LockContext *context) {
    for (size_t i = 0; i < registry->definition->n_shard_unlocks; i++)
        locks_unlock(group, registry->definition->shard_unlocks[i]);
    locks_advance(group, context);
    if (group->run != NULL && !registry_has_source(registry, group->run->source_id))
        field_set_text(&group->run->source_id, registry->source_id);
}

static bool names_source(Pb__ShardName *const *names, size_t count, const char *source_id) {
    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(names[i]->source_id, source_id))
            return true;
    }
    return false;
}

GPtrArray *registry_views(const Registry *registry, const Pb__ShardGroup *group, const LockContext *context) {
    GPtrArray *views = g_ptr_array_new_with_free_func(message_free);
    locks_describe(group, context, views);
    for (guint i = views->len; i > 0; i--) {
        const Pb__ShardLockView *view = views->pdata[i - 1];
        if (!names_source(view->arrived, view->n_arrived, registry->source_id) &&
            !names_source(view->awaited, view->n_awaited, registry->source_id))
            g_ptr_array_remove_index(views, i - 1);
    }
    return views;
}
