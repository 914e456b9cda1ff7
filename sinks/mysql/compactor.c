#include "sinks/mysql/compactor.h"

enum {
    FIRST_SLOTS = 64,
    KEEP_BYTES = 8 << 20,
};

struct Compactor {
    RowShape shape;
    size_t key_columns_end; /* No identity column comes later. */
    Buffer changes;         /* NetChange */
    Buffer keys;
    uint32_t *slots; /* Open addressing: an index into `changes` plus one, or 0. */
    size_t slot_count;
    NetEffect effect;
};

Compactor *compactor_new(void) {
    Compactor *compactor = g_new0(Compactor, 1);
    compactor->effect = (NetEffect){.deletes = g_ptr_array_new(),
                                    .updates = g_ptr_array_new(),
                                    .inserts = g_ptr_array_new(),
                                    .passers = g_ptr_array_new()};
    return compactor;
}

void compactor_free(Compactor *compactor) {
    buffer_free(&compactor->changes);
    buffer_free(&compactor->keys);
    g_free(compactor->slots);
    g_ptr_array_unref(compactor->effect.deletes);
    g_ptr_array_unref(compactor->effect.updates);
    g_ptr_array_unref(compactor->effect.inserts);
    g_ptr_array_unref(compactor->effect.passers);
    g_free(compactor);
}

static size_t change_count(const Compactor *compactor) {
    return compactor->changes.size / sizeof(NetChange);
}

static NetChange *change_at(const Compactor *compactor, size_t index) {
    return (NetChange *)(void *)compactor->changes.data + index;
}

static void resize_slots(Compactor *compactor, size_t count) {
    g_free(compactor->slots);
    compactor->slots = g_new0(uint32_t, count);
    compactor->slot_count = count;
    for (size_t i = 0; i < change_count(compactor); i++) {
        size_t slot = change_at(compactor, i)->hash & (count - 1);
        while (compactor->slots[slot] != 0)
            slot = (slot + 1) & (count - 1);
        compactor->slots[slot] = (uint32_t)i + 1;
    }
}

void compactor_begin(Compactor *compactor, RowShape shape) {
    compactor->shape = shape;
    compactor->key_columns_end = 0;
    for (size_t i = 0; i < shape.column_count; i++) {
        if (shape.uses[i] & COLUMN_IN_IDENTITY)
            compactor->key_columns_end = i + 1;
    }
    buffer_reset(&compactor->changes, KEEP_BYTES);
    buffer_reset(&compactor->keys, KEEP_BYTES);
    resize_slots(compactor, FIRST_SLOTS);
}

/* Appends the image's key to the keys. */
static NetChange read_key(Compactor *compactor, Slice image) {
    NetChange change = {.key_offset = (uint32_t)compactor->keys.size};
    Cell cell;
    for (size_t i = 0; i < compactor->key_columns_end && cell_next(&image, &cell); i++) {
        if (!(compactor->shape.uses[i] & COLUMN_IN_IDENTITY))
            continue;
        if (compactor->keys.size == change.key_offset)
            change.order = cell_order(&cell);
        buffer_add_slice(&compactor->keys, cell.whole);
    }
    change.key_size = (uint32_t)(compactor->keys.size - change.key_offset);
    return change;
}

static Slice key_of(const Compactor *compactor, const NetChange *change) {
    return slice_of(compactor->keys.data + change->key_offset, change->key_size);
}

static NetChange *find_or_add(Compactor *compactor, Slice image, bool *is_new) {
    if (2 * change_count(compactor) >= compactor->slot_count)
        resize_slots(compactor, 4 * compactor->slot_count);
    NetChange wanted = read_key(compactor, image);
    Slice key = key_of(compactor, &wanted);
    wanted.hash = (uint32_t)key_hash_bytes(0, key, 0);
    size_t slot = wanted.hash & (compactor->slot_count - 1);
    for (; compactor->slots[slot] != 0; slot = (slot + 1) & (compactor->slot_count - 1)) {
        NetChange *known = change_at(compactor, compactor->slots[slot] - 1);
        if (known->hash == wanted.hash && slice_equal(key_of(compactor, known), key)) {
            compactor->keys.size = wanted.key_offset;
            *is_new = false;
            return known;
        }
    }
    buffer_add(&compactor->changes, &wanted, sizeof wanted);
    compactor->slots[slot] = (uint32_t)change_count(compactor);
    *is_new = true;
    return change_at(compactor, change_count(compactor) - 1);
}

/* An update is a row leaving its old key and arriving at its new one, which may be the same. */
bool compactor_add(Compactor *compactor, const Row *row) {
    bool is_new = false;
    if (row->header.kind != ROW_INSERT) {
        NetChange *left = find_or_add(compactor, row->before, &is_new);
        if (!is_new && left->after.data == NULL)
            return false;
        if (is_new)
            left->before = row->before;
        left->after = slice_of(NULL, 0);
    }
    if (row->header.kind != ROW_DELETE) {
        NetChange *reached = find_or_add(compactor, row->after, &is_new);
        if (reached->after.data != NULL)
            return false;
        reached->after = row->after;
    }
    return true;
}

/* False if a unique value changes, so that the row must be deleted and inserted. */
static bool find_changed_columns(const Compactor *compactor, const NetChange *change, ColumnMask *changed) {
    Slice before = change->before;
    Slice after = change->after;
    Cell old;
    Cell new;
    for (size_t i = 0;
         i < compactor->shape.column_count && cell_next(&before, &old) && cell_next(&after, &new); i++) {
        if (slice_equal(old.whole, new.whole))
            continue;
        if (compactor->shape.uses[i] & COLUMN_IN_OTHER_UNIQUE_KEY)
            return false;
        *changed |= column_bit(i);
    }
    return true;
}

/* The last group takes all that have found no other. */
static uint8_t group_for(NetEffect *effect, ColumnMask changed) {
    int group = 0;
    while (group < effect->group_count && effect->group_columns[group] != changed)
        group++;
    if (group == UPDATE_GROUPS_MAX)
        group--;
    else if (group == effect->group_count)
        effect->group_columns[effect->group_count++] = 0;
    effect->group_columns[group] |= changed;
    return (uint8_t)group;
}

static int compare_order(const void *left, const void *right) {
    const NetChange *a = *(NetChange *const *)left;
    const NetChange *b = *(NetChange *const *)right;
    return (a->order > b->order) - (a->order < b->order);
}

const NetEffect *compactor_finish(Compactor *compactor, bool overwrite) {
    NetEffect *effect = &compactor->effect;
    GPtrArray *lists[] = {effect->deletes, effect->updates, effect->inserts};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_set_size(lists[i], 0);
    g_ptr_array_set_size(effect->passers, 0);
    effect->group_count = 0;
    for (size_t i = 0; i < change_count(compactor); i++) {
        NetChange *change = change_at(compactor, i);
        bool was_there = change->before.data != NULL;
        bool stays = change->after.data != NULL;
        ColumnMask changed = 0;
        if (!overwrite && was_there && stays && find_changed_columns(compactor, change, &changed)) {
            change->group = group_for(effect, changed == 0 ? ALL_COLUMNS : changed);
            g_ptr_array_add(effect->updates, change);
            continue;
        }
        if (overwrite ? !stays : was_there)
            g_ptr_array_add(effect->deletes, change);
        else if (!stays)
            g_ptr_array_add(effect->passers, change);
        if (stays)
            g_ptr_array_add(effect->inserts, change);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_sort(lists[i], compare_order);
    return effect;
}

Slice compactor_key(const Compactor *compactor, const NetChange *change) {
    return key_of(compactor, change);
}
