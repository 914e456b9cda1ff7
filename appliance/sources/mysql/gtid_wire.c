/* GTIDs and their sets as they appear in binlog events and in the dump command. */
#include "appliance/sources/mysql/gtid_private.h"

enum {
    GTID_EVENT = 33,
    ANONYMOUS_GTID_EVENT = 34,
    TAGGED_GTID_EVENT = 42,
};

/* The fields of a tagged event. Each is its id and then its value, in this order. */
enum {
    FIELD_FLAGS,
    FIELD_UUID,
    FIELD_NUMBER,
    FIELD_TAG,
    FIELD_LAST_COMMITTED,
    FIELD_SEQUENCE_NUMBER,
    FIELD_IMMEDIATE_TIME,
    FIELD_ORIGINAL_TIME, /* Left out when it equals the immediate time. */
};

enum {
    LOGICAL_CLOCK_BYTES = 17,
    COMMIT_TIME_BYTES = 7,
    TAGGED_SET_FORMAT = 1,                /* In the first and the last byte of a set's count. */
    MARIADB_LIST_COUNT_MASK = 0x0fffffff, /* The rest are flags. */
};

#define ORIGINAL_TIME_FOLLOWS (UINT64_C(1) << 55)
#define TAGGED_SET_COUNT_MASK ((UINT64_C(1) << 48) - 1)

/* The low one-bits of the first byte count the bytes that follow it. */
static bool read_varint(Slice *from, uint64_t *out) {
    if (from->size == 0)
        return false;
    if (from->data[0] == UINT8_MAX)
        return wire_skip(from, 1) && wire_uint(from, 8, out);
    size_t width = (size_t)__builtin_ctz(~(unsigned)from->data[0]) + 1;
    if (!wire_uint(from, width, out))
        return false;
    *out >>= width;
    return true;
}

static bool read_tag(Slice *from, Gtid *out) {
    uint64_t size = 0;
    Slice tag;
    return read_varint(from, &size) && wire_take(from, size, &tag) && gtid_assign_tag(out, tag);
}

static bool read_mysql_origin(Slice *from, bool is_tagged, GtidSet *set) {
    Gtid id = {0};
    uint64_t range_count = 0;
    if (!wire_copy(from, id.uuid, sizeof id.uuid) || (is_tagged && !read_tag(from, &id)) ||
        !wire_uint(from, 8, &range_count))
        return false;
    for (uint64_t i = 0; i < range_count; i++) {
        uint64_t first = 0;
        uint64_t end = 0;
        if (!wire_uint(from, 8, &first) || !wire_uint(from, 8, &end) ||
            !gtid_set_add_range(set, &id, (GtidRange){first, end - 1}))
            return false;
    }
    return true;
}

static bool read_mysql_set(Slice body, GtidSet *set) {
    uint64_t count = 0;
    if (!wire_uint(&body, 8, &count))
        return false;
    bool is_tagged = count >> 56 == TAGGED_SET_FORMAT;
    if (is_tagged)
        count = count >> 8 & TAGGED_SET_COUNT_MASK;
    for (uint64_t i = 0; i < count; i++) {
        if (!read_mysql_origin(&body, is_tagged, set))
            return false;
    }
    return body.size == 0;
}

/* A domain is listed once for each server that wrote to it, with the latest id last. Padding may follow. */
static bool read_mariadb_list(Slice body, GtidSet *set) {
    uint64_t count = 0;
    if (!wire_uint(&body, 4, &count))
        return false;
    for (uint64_t i = 0; i < (count & MARIADB_LIST_COUNT_MASK); i++) {
        Gtid id = {0};
        if (!wire_copy(&body, &id.domain, sizeof id.domain) ||
            !wire_copy(&body, &id.server_id, sizeof id.server_id) || !wire_uint(&body, 8, &id.number))
            return false;
        gtid_set_add(set, &id);
    }
    return true;
}

static void merge_origin(GtidSet *set, const GtidOrigin *origin) {
    if (set->flavor == FLAVOR_MYSQL) {
        for (guint i = 0; i < origin->ranges->len; i++)
            gtid_set_add_range(set, &origin->id, *gtid_range_at(origin, i));
    } else if (!gtid_set_contains(set, &origin->id)) {
        /* A dump that starts in mid-file still sends the file's list, which must not move a domain back. */
        gtid_set_add(set, &origin->id);
    }
}

bool gtid_set_add_logged(GtidSet *set, Slice body) {
    g_autoptr(GtidSet) logged = gtid_set_new(set->flavor); /* Apart, so that damage changes nothing. */
    if (!(set->flavor == FLAVOR_MYSQL ? read_mysql_set(body, logged) : read_mariadb_list(body, logged)))
        return false;
    for (guint i = 0; i < logged->origins->len; i++)
        merge_origin(set, gtid_origin_at(logged, i));
    return true;
}

static void add_uint64(Buffer *out, uint64_t value) {
    buffer_add(out, &value, sizeof value);
}

static bool has_tags(const GtidSet *set) {
    for (guint i = 0; i < set->origins->len; i++) {
        if (gtid_origin_at(set, i)->id.tag[0] != '\0')
            return true;
    }
    return false;
}

static void encode_origin(const GtidOrigin *origin, bool is_tagged, Buffer *out) {
    buffer_add(out, origin->id.uuid, sizeof origin->id.uuid);
    if (is_tagged) {
        buffer_add_byte(out, (uint8_t)(strlen(origin->id.tag) << 1)); /* A varint of one byte. */
        buffer_add_text(out, origin->id.tag);
    }
    add_uint64(out, origin->ranges->len);
    for (guint i = 0; i < origin->ranges->len; i++) {
        add_uint64(out, gtid_range_at(origin, i)->first);
        add_uint64(out, gtid_range_at(origin, i)->last + 1);
    }
}

void gtid_set_encode(const GtidSet *set, Buffer *out) {
    g_assert(set->flavor == FLAVOR_MYSQL);
    bool is_tagged = has_tags(set); /* Servers before 8.3 know only the untagged form. */
    uint64_t count = set->origins->len;
    add_uint64(out, is_tagged ? (uint64_t)TAGGED_SET_FORMAT << 56 | count << 8 | TAGGED_SET_FORMAT : count);
    for (guint i = 0; i < set->origins->len; i++)
        encode_origin(gtid_origin_at(set, i), is_tagged, out);
}

static bool read_plain_event(Slice body, Gtid *out, uint64_t *time_us) {
    if (!wire_skip(&body, 1) || !wire_copy(&body, out->uuid, sizeof out->uuid) ||
        !wire_uint(&body, 8, &out->number))
        return false;
    if (body.size == 0 || body.size == LOGICAL_CLOCK_BYTES) /* As written before 8.0. */
        return true;
    if (!wire_skip(&body, LOGICAL_CLOCK_BYTES) || !wire_uint(&body, COMMIT_TIME_BYTES, time_us))
        return false;
    return (*time_us & ORIGINAL_TIME_FOLLOWS) == 0 || wire_uint(&body, COMMIT_TIME_BYTES, time_us);
}

static bool take_field_id(Slice *from, uint64_t expected) {
    Slice rest = *from;
    uint64_t id = 0;
    if (!read_varint(&rest, &id) || id != expected)
        return false;
    *from = rest;
    return true;
}

static bool read_number_field(Slice *from, uint64_t id, uint64_t *out) {
    return take_field_id(from, id) && read_varint(from, out);
}

static bool read_uuid_field(Slice *from, Gtid *out) {
    if (!take_field_id(from, FIELD_UUID))
        return false;
    for (size_t i = 0; i < sizeof out->uuid; i++) {
        uint64_t byte = 0;
        if (!read_varint(from, &byte) || byte > UINT8_MAX)
            return false;
        out->uuid[i] = (uint8_t)byte;
    }
    return true;
}

/* The header is a format version, the size of the whole message and the last field that readers must know. */
static bool skip_message_header(Slice *body) {
    size_t body_size = body->size;
    uint64_t message_size = 0;
    uint64_t unused = 0;
    return read_varint(body, &unused) && read_varint(body, &message_size) && message_size <= body_size &&
           read_varint(body, &unused);
}

static bool read_tagged_event(Slice body, Gtid *out, uint64_t *time_us) {
    uint64_t unused = 0;
    uint64_t signed_number = 0; /* The sign is the lowest bit. */
    if (!skip_message_header(&body) || !read_number_field(&body, FIELD_FLAGS, &unused) ||
        !read_uuid_field(&body, out) || !read_number_field(&body, FIELD_NUMBER, &signed_number) ||
        (signed_number & 1) != 0)
        return false;
    out->number = signed_number >> 1;
    if (!take_field_id(&body, FIELD_TAG) || !read_tag(&body, out) ||
        !read_number_field(&body, FIELD_LAST_COMMITTED, &unused) ||
        !read_number_field(&body, FIELD_SEQUENCE_NUMBER, &unused) ||
        !read_number_field(&body, FIELD_IMMEDIATE_TIME, time_us))
        return false;
    return !take_field_id(&body, FIELD_ORIGINAL_TIME) || read_varint(&body, time_us);
}

bool gtid_read_mysql_event(uint8_t event_type, Slice body, Gtid *out, int64_t *commit_time_us) {
    Gtid id = {0};
    uint64_t time_us = 0;
    bool is_read = false;
    if (event_type == TAGGED_GTID_EVENT)
        is_read = read_tagged_event(body, &id, &time_us);
    else if (event_type == GTID_EVENT || event_type == ANONYMOUS_GTID_EVENT)
        is_read = read_plain_event(body, &id, &time_us);
    if (!is_read || time_us > INT64_MAX)
        return false;
    if (event_type == ANONYMOUS_GTID_EVENT)
        id = (Gtid){0};
    else if (id.number == 0 || id.number > GTID_MYSQL_NUMBER_MAX)
        return false;
    *out = id;
    *commit_time_us = (int64_t)time_us;
    return true;
}
