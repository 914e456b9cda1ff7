/* Keeps the dockets and the changefeeds like the records and assignments in etcd. */
#include "appliance/coordinator/cluster/state.h"

static void docket_free(void *data) {
    Docket *docket = data;
    message_free(docket->assignment);
    g_free(docket->trouble);
    g_free(docket->id);
    g_free(docket);
}

void mirror_start(Cluster *cluster) {
    cluster->dockets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, docket_free);
}

Docket *docket_find(const Cluster *cluster, const char *id) {
    return g_hash_table_lookup(cluster->dockets, id);
}

void docket_set_trouble(Docket *docket, const GError *error) {
    if (error != NULL && g_strcmp0(docket->trouble, error->message) != 0)
        g_warning("changefeed %s: %s", docket->id, error->message);
    g_free(docket->trouble);
    docket->trouble = error == NULL ? NULL : g_strdup(error->message);
}

static Docket *docket_of(Cluster *cluster, const char *id) {
    Docket *docket = docket_find(cluster, id);
    if (docket == NULL) {
        docket = g_new(Docket, 1);
        *docket = (Docket){.id = g_strdup(id), .is_stale = true};
        g_hash_table_insert(cluster->dockets, docket->id, docket);
    }
    return docket;
}

/* One that cannot be read has a holder who is no member, so it is replaced. */
static Pb__Assignment *read_assignment(const EtcdEntry *entry) {
    Pb__Assignment *assignment = pb__assignment__unpack(NULL, entry->value.size, entry->value.data);
    if (assignment != NULL && assignment->holder != NULL && assignment->holder->term != 0)
        return assignment;
    message_free(assignment);
    Pb__Tenure nobody = PB__TENURE__INIT;
    Pb__Assignment orphaned = PB__ASSIGNMENT__INIT;
    orphaned.holder = &nobody;
    return message_copy(&orphaned);
}

void mirror_on_key(Cluster *cluster, const char *key) {
    if (g_str_has_prefix(key, KEYS_RECORDS))
        docket_of(cluster, key + strlen(KEYS_RECORDS))->is_stale = true;
    if (!g_str_has_prefix(key, KEYS_ASSIGNMENTS))
        return;
    Docket *docket = docket_of(cluster, key + strlen(KEYS_ASSIGNMENTS));
    const EtcdEntry *entry = membership_get(cluster->membership, key);
    message_free(docket->assignment);
    docket->assignment = entry == NULL ? NULL : read_assignment(entry);
    docket->assignment_revision = entry == NULL ? 0 : entry->revision;
    docket->is_stale = true;
}

/* Operations add and drop changefeeds too. */
static void find_changefeeds(Cluster *cluster) {
    g_autoptr(GList) dockets = g_hash_table_get_values(cluster->dockets);
    for (const GList *next = dockets; next != NULL; next = next->next)
        ((Docket *)next->data)->changefeed = NULL;
    for (uint32_t place = 0; place < LEDGER_FEEDS_MAX; place++) {
        const Changefeed *part = changefeeds_in_place(cluster->changefeeds, place);
        if (part != NULL)
            docket_of(cluster, part->whole->definition->id)->changefeed = part->whole;
    }
}

/* One that is being removed keeps its places until its holder, who waits for the deputies, has let go. */
static bool is_wanted(const Cluster *cluster, const Docket *docket, const Pb__Record *record) {
    if (record == NULL || record->state != PB__RECORD__STATE__REMOVED)
        return record != NULL;
    return docket->assignment != NULL && !cluster_is_self(cluster, docket->assignment->holder->appliance);
}

/* The view may have passed over a removal and a creation, or over several updates. */
static bool continues(const Pb__Record *record, const Pb__Record *earlier) {
    if (record->created_at_us != earlier->created_at_us || record->n_legs != earlier->n_legs)
        return false;
    for (size_t i = 0; i < record_part_count(record); i++) {
        const Pb__Record *part = record_part(record, i);
        if (part->place != record_part(earlier, i)->place ||
            !g_str_equal(part->definition->id, record_part(earlier, i)->definition->id))
            return false;
    }
    return true;
}

static void drop(Cluster *cluster, Docket *docket) {
    g_autoptr(Pb__Record) earlier = message_copy(docket->changefeed->record);
    changefeeds_drop(cluster->changefeeds, earlier);
    docket->changefeed = NULL;
    cluster->has_dropped = true;
}

static bool has_free_places(const Cluster *cluster, const Pb__Record *record) {
    for (size_t i = 0; i < record_part_count(record); i++) {
        if (changefeeds_in_place(cluster->changefeeds, record_part(record, i)->place) != NULL)
            return false;
    }
    return true;
}

/* Most changes are only of the checkpoint. */
static bool has_new_order(const Pb__Record *record, const Pb__Record *earlier) {
    for (size_t i = 0; i < record_part_count(record); i++) {
        const Pb__Record *part = record_part(record, i);
        if (part->state != record_part(earlier, i)->state ||
            part->definition->revision != record_part(earlier, i)->definition->revision)
            return true;
    }
    return false;
}

static void put(Cluster *cluster, Docket *docket, const Pb__Record *record) {
    docket->has_news |= docket->changefeed == NULL || has_new_order(record, docket->changefeed->record);
    if (docket->is_held)
        changefeeds_put(cluster->changefeeds, record);
    else
        changefeeds_put_saved(cluster->changefeeds, record);
    docket->changefeed = changefeeds_in_place(cluster->changefeeds, record_part(record, 0)->place)->whole;
}

static bool is_ahead_of_view(const Cluster *cluster, const Docket *docket) {
    return operations_has(cluster->operations, docket->id) ||
           etcd_records_revision(cluster->records, docket->id) > membership_revision(cluster->membership);
}

/* It stays stale while another changefeed has yet to leave one of its places. */
static void follow_record(Cluster *cluster, Docket *docket) {
    if (!docket->is_stale || is_ahead_of_view(cluster, docket))
        return;
    g_autoptr(Pb__Record) record = NULL;
    g_autoptr(GError) error = NULL;
    if (!etcd_records_take(cluster->records, docket->id, &record, &error)) {
        docket_set_trouble(docket, error);
        return;
    }
    bool wants = is_wanted(cluster, docket, record);
    if (docket->changefeed != NULL && !(wants && continues(record, docket->changefeed->record)))
        drop(cluster, docket);
    if (wants && docket->changefeed == NULL && !has_free_places(cluster, record))
        return;
    if (wants && (docket->changefeed == NULL || docket->changefeed->state != CHANGEFEED_REMOVED))
        put(cluster, docket, record);
    docket->is_stale = false;
}

static gboolean is_spent(void *id, void *value, void *owner) {
    const Docket *docket = value;
    return docket->changefeed == NULL && docket->assignment == NULL && !docket->is_stale &&
           !operations_has(((const Cluster *)owner)->operations, id);
}

void mirror_follow(Cluster *cluster) {
    find_changefeeds(cluster);
    g_autoptr(GList) dockets = g_hash_table_get_values(cluster->dockets);
    for (const GList *next = dockets; next != NULL; next = next->next)
        follow_record(cluster, next->data);
    for (const GList *next = dockets; next != NULL && cluster->has_dropped; next = next->next)
        follow_record(cluster, next->data);
    g_hash_table_foreach_remove(cluster->dockets, is_spent, cluster);
    if (!cluster->has_loaded)
        changefeeds_sweep(cluster->changefeeds);
}
