/* The appliances as the view shows them. */
#include "appliance/coordinator/cluster/state.h"

const EtcdEntry *view_entry(const Cluster *cluster, const char *prefix, const char *name) {
    g_autofree char *key = g_strconcat(prefix, name, NULL);
    return membership_get(cluster->membership, key);
}

const Pb__Members *cluster_members(const Cluster *cluster) {
    return cluster->members;
}

bool cluster_is_self(const Cluster *cluster, const char *id) {
    return g_strcmp0(id, cluster->settings->appliance_id) == 0;
}

const Pb__Member *members_find(const Cluster *cluster, const char *id) {
    for (size_t i = 0; i < cluster->members->n_members; i++) {
        if (g_str_equal(cluster->members->members[i]->id, id))
            return cluster->members->members[i];
    }
    return NULL;
}

const Pb__Member *members_find_named(const Cluster *cluster, const char *name) {
    for (size_t i = 0; i < cluster->members->n_members; i++) {
        if (g_str_equal(cluster->members->members[i]->address, name))
            return cluster->members->members[i];
    }
    return members_find(cluster, name);
}

const Pb__Member *tenure_member(const Cluster *cluster, const Pb__Tenure *tenure) {
    const EtcdEntry *entry = tenure == NULL ? NULL : view_entry(cluster, KEYS_MEMBERS, tenure->appliance);
    if (entry == NULL || entry->revision != tenure->incarnation)
        return NULL;
    return members_find(cluster, tenure->appliance);
}

const Pb__Member *docket_holder(const Cluster *cluster, const Docket *docket) {
    if (docket == NULL || docket->assignment == NULL)
        return NULL;
    return tenure_member(cluster, docket->assignment->holder);
}

void members_send(const Cluster *cluster) {
    process_send(cluster->process, ROLE_COLLECTOR, CONTROL(0, MEMBERS, members, cluster->members));
}

static bool are_equal(const Pb__Members *left, const Pb__Members *right) {
    g_auto(Buffer) packed_left = {0};
    g_auto(Buffer) packed_right = {0};
    message_pack(left, &packed_left);
    message_pack(right, &packed_right);
    return slice_equal(buffer_slice(&packed_left), buffer_slice(&packed_right));
}

void members_follow(Cluster *cluster) {
    const GPtrArray *registered = membership_members(cluster->membership);
    Pb__Members borrowed = PB__MEMBERS__INIT;
    borrowed.members = (Pb__Member **)registered->pdata;
    borrowed.n_members = registered->len;
    Pb__Members *members = message_copy(&borrowed);
    for (size_t i = 0; i < members->n_members; i++)
        members->members[i]->is_draining = view_entry(cluster, KEYS_DRAINS, members->members[i]->id) != NULL;
    bool has_changed = !are_equal(members, cluster->members);
    message_free(cluster->members);
    cluster->members = members;
    if (!has_changed)
        return;
    placement_note_change(&cluster->placement);
    members_send(cluster);
}
