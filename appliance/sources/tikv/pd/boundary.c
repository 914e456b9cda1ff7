#include "appliance/sources/tikv/pd/boundary.h"

enum {
    GROUP_BYTES = 8,
    FULL_GROUP = 0xFF, /* A group's last byte is this less its padding. */
};

Slice boundary_encode(Slice raw, Buffer *out) {
    out->size = 0;
    for (size_t at = 0; raw.size > 0 && at <= raw.size; at += GROUP_BYTES) {
        uint8_t group[GROUP_BYTES + 1] = {0};
        size_t used = MIN(raw.size - at, (size_t)GROUP_BYTES);
        memcpy(group, raw.data + at, used);
        group[GROUP_BYTES] = (uint8_t)(FULL_GROUP - (GROUP_BYTES - used));
        buffer_add(out, group, sizeof group);
    }
    return buffer_slice(out);
}

bool boundary_decode(Slice encoded, Buffer *out) {
    out->size = 0;
    if (encoded.size == 0)
        return true;
    for (size_t padding = 0; padding == 0;) {
        Slice group;
        if (!wire_take(&encoded, GROUP_BYTES + 1, &group))
            return false;
        padding = FULL_GROUP - (size_t)group.data[GROUP_BYTES];
        if (padding > GROUP_BYTES)
            return false;
        buffer_add(out, group.data, GROUP_BYTES - padding);
    }
    if (encoded.size > 0) /* A suffix puts the bound just after the key. */
        buffer_add_byte(out, 0);
    return true;
}
