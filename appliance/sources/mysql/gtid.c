/* Membership and union of GTID sets. */
#include "appliance/sources/mysql/gtid_private.h"

static void clear_origin(void *element) {
    GtidOrigin *origin = element;
    if (origin->ranges != NULL)
        g_array_unref(origin->ranges);
}

GtidSet *gtid_set_new(Flavor flavor) {
    GtidSet *set = g_new(GtidSet, 1);
    set->flavor = flavor;
    set->origins = g_array_new(false, false, sizeof(GtidOrigin));
    g_array_set_clear_func(set->origins, clear_origin);
    return set;
}

void gtid_set_free(GtidSet *set) {
    if (set == NULL)
        return;
    g_array_unref(set->origins);
    g_free(set);
}

bool gtid_assign_tag(Gtid *gtid, Slice tag) {
    if (tag.size > GTID_TAG_MAX || (tag.size > 0 && g_ascii_isdigit(tag.data[0])))
        return false;
    memset(gtid->tag, 0, sizeof gtid->tag);
    for (size_t i = 0; i < tag.size; i++) {
        if (!g_ascii_isalnum(tag.data[i]) && tag.data[i] != '_')
            return false;
        gtid->tag[i] = g_ascii_tolower((char)tag.data[i]);
    }
    return true;
}

static int compare_origins(Flavor flavor, const Gtid *a, const Gtid *b) {
    if (flavor == FLAVOR_MARIADB)
        return (a->domain > b->domain) - (a->domain < b->domain);
    int order = memcmp(a->uuid, b->uuid, sizeof a->uuid);
    return order != 0 ? order : strcmp(a->tag, b->tag);
}

/* *index is where the origin is, or else where it belongs. */
static bool find_origin(const GtidSet *set, const Gtid *id, guint *index) {
    guint low = 0;
    guint high = set->origins->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        int order = compare_origins(set->flavor, &gtid_origin_at(set, middle)->id, id);
        if (order == 0) {
            *index = middle;
            return true;
        }
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *index = low;
    return false;
}

static GtidOrigin *find_or_add_origin(GtidSet *set, const Gtid *id) {
    guint index = 0;
    if (!find_origin(set, id, &index)) {
        GtidOrigin origin = {.id = *id};
        if (set->flavor == FLAVOR_MYSQL)
            origin.ranges = g_array_new(false, false, sizeof(GtidRange));
        g_array_insert_val(set->origins, index, origin);
    }
    return gtid_origin_at(set, index);
}

/* The index of the first range that ends at `number` or later; the count of ranges if none does. */
static guint first_range_reaching(const GtidOrigin *origin, uint64_t number) {
    guint low = 0;
    guint high = origin->ranges->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (gtid_range_at(origin, middle)->last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool gtid_set_add_range(GtidSet *set, const Gtid *origin_id, GtidRange range) {
    if (range.first == 0 || range.first > range.last || range.last > GTID_MYSQL_NUMBER_MAX)
        return false;
    GtidOrigin *origin = find_or_add_origin(set, origin_id);
    guint start = first_range_reaching(origin, range.first - 1);
    guint end = start;
    while (end < origin->ranges->len && gtid_range_at(origin, end)->first <= range.last + 1)
        end++;
    if (end == start) {
        g_array_insert_val(origin->ranges, start, range);
        return true;
    }
    GtidRange *merged = gtid_range_at(origin, start);
    merged->first = MIN(merged->first, range.first);
    merged->last = MAX(gtid_range_at(origin, end - 1)->last, range.last);
    if (end > start + 1)
        g_array_remove_range(origin->ranges, start + 1, end - start - 1);
    return true;
}

void gtid_set_add(GtidSet *set, const Gtid *gtid) {
    if (gtid->number == 0)
        return;
    if (set->flavor == FLAVOR_MARIADB)
        find_or_add_origin(set, gtid)->id = *gtid;
    else
        gtid_set_add_range(set, gtid, (GtidRange){gtid->number, gtid->number});
}

static bool contains_range(const GtidSet *set, const Gtid *origin_id, GtidRange range) {
    guint index = 0;
    if (!find_origin(set, origin_id, &index))
        return false;
    const GtidOrigin *origin = gtid_origin_at(set, index);
    if (set->flavor == FLAVOR_MARIADB)
        return origin->id.number >= range.last;
    guint found = first_range_reaching(origin, range.last);
    return found < origin->ranges->len && gtid_range_at(origin, found)->first <= range.first;
}

bool gtid_set_contains(const GtidSet *set, const Gtid *gtid) {
    return gtid->number != 0 && contains_range(set, gtid, (GtidRange){gtid->number, gtid->number});
}

static bool covers_origin(const GtidSet *set, const GtidOrigin *origin) {
    if (set->flavor == FLAVOR_MARIADB)
        return gtid_set_contains(set, &origin->id);
    for (guint i = 0; i < origin->ranges->len; i++) {
        if (!contains_range(set, &origin->id, *gtid_range_at(origin, i)))
            return false;
    }
    return true;
}

bool gtid_set_covers(const GtidSet *set, const GtidSet *other) {
    for (guint i = 0; i < other->origins->len; i++) {
        if (set->flavor != other->flavor || !covers_origin(set, gtid_origin_at(other, i)))
            return false;
    }
    return true;
}

void gtid_set_merge(GtidSet *set, const GtidSet *other) {
    for (guint i = 0; i < other->origins->len; i++) {
        const GtidOrigin *origin = gtid_origin_at(other, i);
        if (set->flavor == FLAVOR_MARIADB && !gtid_set_contains(set, &origin->id))
            gtid_set_add(set, &origin->id);
        for (guint range = 0; set->flavor == FLAVOR_MYSQL && range < origin->ranges->len; range++)
            gtid_set_add_range(set, &origin->id, *gtid_range_at(origin, range));
    }
}
