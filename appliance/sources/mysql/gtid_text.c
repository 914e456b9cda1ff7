/* GTID sets as the servers spell them. */
#include "appliance/sources/mysql/gtid_private.h"

static bool uuid_has_dash_before(size_t byte_index) {
    return byte_index == 4 || byte_index == 6 || byte_index == 8 || byte_index == 10;
}

static bool parse_uuid(const char *text, Gtid *out) {
    if (!g_uuid_string_is_valid(text))
        return false;
    for (size_t i = 0; i < sizeof out->uuid; i++) {
        if (uuid_has_dash_before(i))
            text++;
        out->uuid[i] = (uint8_t)(g_ascii_xdigit_value(text[0]) << 4 | g_ascii_xdigit_value(text[1]));
        text += 2;
    }
    return true;
}

static bool parse_number(char *text, uint64_t max, uint64_t *out) {
    return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, max, out, NULL);
}

static bool parse_range(const char *text, GtidRange *out) {
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    return parse_number(ends[0], UINT64_MAX, &out->first) &&
           parse_number(ends[1] != NULL ? ends[1] : ends[0], UINT64_MAX, &out->last);
}

/* Stricter than MySQL, which reads a backward range or a UUID or tag without numbers as nothing:
 * in a start position those are typing errors, and would replay history. */
static bool parse_mysql_item(GtidSet *set, const char *item) {
    g_auto(GStrv) parts = g_strsplit(item, ":", -1);
    Gtid id = {0};
    if (!parse_uuid(g_strstrip(parts[0]), &id))
        return false;
    bool ends_with_range = false;
    for (size_t i = 1; parts[i] != NULL; i++) {
        const char *part = g_strstrip(parts[i]);
        GtidRange range = {0};
        ends_with_range = g_ascii_isdigit(part[0]);
        bool is_valid = ends_with_range ? parse_range(part, &range) && gtid_set_add_range(set, &id, range)
                                        : part[0] != '\0' && gtid_assign_tag(&id, slice_of_text(part));
        if (!is_valid)
            return false;
    }
    return ends_with_range;
}

static bool parse_mariadb_item(GtidSet *set, const char *item) {
    g_auto(GStrv) parts = g_strsplit(item, "-", -1);
    uint64_t domain = 0;
    uint64_t server_id = 0;
    uint64_t number = 0;
    if (g_strv_length(parts) != 3 || !parse_number(parts[0], UINT32_MAX, &domain) ||
        !parse_number(parts[1], UINT32_MAX, &server_id) || !parse_number(parts[2], UINT64_MAX, &number))
        return false;
    /* @@gtid_binlog_state lists a domain once for each server, with the latest id last. */
    gtid_set_add(set,
                 &(Gtid){.domain = (uint32_t)domain, .server_id = (uint32_t)server_id, .number = number});
    return true;
}

static bool parse_item(GtidSet *set, const char *item, GError **error) {
    bool is_mysql = set->flavor == FLAVOR_MYSQL;
    if (is_mysql ? parse_mysql_item(set, item) : parse_mariadb_item(set, item))
        return true;
    return fail(error,
                "could not read the GTID set: \"%s\" is not in %s's form\n"
                "hint: Write it as SELECT %s prints it, such as \"%s\".",
                item, is_mysql ? "MySQL" : "MariaDB", is_mysql ? "@@gtid_executed" : "@@gtid_binlog_pos",
                is_mysql ? "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:7" : "0-1-100,1-2-7");
}

GtidSet *gtid_set_parse(Flavor flavor, const char *text, GError **error) {
    g_autoptr(GtidSet) set = gtid_set_new(flavor);
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (size_t i = 0; items[i] != NULL; i++) {
        const char *item = g_strstrip(items[i]);
        if (item[0] != '\0' && !parse_item(set, item, error))
            return NULL;
    }
    return g_steal_pointer(&set);
}

static void start_item(GString *out) {
    if (out->len > 0)
        g_string_append_c(out, ',');
}

static void format_uuid(const Gtid *id, GString *out) {
    for (size_t i = 0; i < sizeof id->uuid; i++)
        g_string_append_printf(out, "%s%02x", uuid_has_dash_before(i) ? "-" : "", id->uuid[i]);
}

static void format_mysql_origin(const GtidOrigin *origin, const GtidOrigin *previous, GString *out) {
    if (previous == NULL || memcmp(previous->id.uuid, origin->id.uuid, sizeof origin->id.uuid) != 0) {
        start_item(out);
        format_uuid(&origin->id, out);
    }
    if (origin->id.tag[0] != '\0')
        g_string_append_printf(out, ":%s", origin->id.tag);
    for (guint i = 0; i < origin->ranges->len; i++) {
        const GtidRange *range = gtid_range_at(origin, i);
        g_string_append_printf(out, ":%" G_GUINT64_FORMAT, range->first);
        if (range->last != range->first)
            g_string_append_printf(out, "-%" G_GUINT64_FORMAT, range->last);
    }
}

static void format_mariadb_id(const Gtid *id, GString *out) {
    start_item(out);
    g_string_append_printf(out, "%u-%u-%" G_GUINT64_FORMAT, id->domain, id->server_id, id->number);
}

char *gtid_set_format(const GtidSet *set) {
    GString *out = g_string_new(NULL);
    const GtidOrigin *previous = NULL;
    for (guint i = 0; i < set->origins->len; i++) {
        const GtidOrigin *origin = gtid_origin_at(set, i);
        if (set->flavor == FLAVOR_MYSQL)
            format_mysql_origin(origin, previous, out);
        else
            format_mariadb_id(&origin->id, out);
        previous = origin;
    }
    return g_string_free(out, false);
}

void gtid_add_stem(const Gtid *gtid, Flavor flavor, Buffer *out) {
    static const char hex[] = "0123456789abcdef";
    if (flavor == FLAVOR_MARIADB) {
        buffer_add_uint(out, gtid->domain);
        buffer_add_byte(out, '-');
        buffer_add_uint(out, gtid->server_id);
        buffer_add_byte(out, '-');
        return;
    }
    for (size_t i = 0; i < sizeof gtid->uuid; i++) {
        if (uuid_has_dash_before(i))
            buffer_add_byte(out, '-');
        buffer_add(out, (char[]){hex[gtid->uuid[i] >> 4], hex[gtid->uuid[i] & 0xf]}, 2);
    }
    buffer_add_byte(out, ':');
    buffer_add_text(out, gtid->tag);
    if (gtid->tag[0] != '\0')
        buffer_add_byte(out, ':');
}
