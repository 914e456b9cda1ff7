/* The inside of a GtidSet, shared by gtid.c, gtid_text.c and gtid_wire.c. */
#pragma once

#include "appliance/sources/mysql/gtid.h"

#define GTID_MYSQL_NUMBER_MAX ((uint64_t)INT64_MAX - 1)

/* Both ends are included. */
typedef struct {
    uint64_t first;
    uint64_t last;
} GtidRange;

/* One UUID and tag on MySQL, one domain on MariaDB. */
typedef struct {
    Gtid id;        /* On MariaDB the domain's last id. On MySQL its number is unused. */
    GArray *ranges; /* MySQL only: GtidRange, sorted, with gaps between them. Never empty. */
} GtidOrigin;

struct GtidSet {
    Flavor flavor;
    GArray *origins; /* GtidOrigin, sorted by UUID and tag, or by domain. */
};

static inline GtidOrigin *gtid_origin_at(const GtidSet *set, guint index) {
    return &g_array_index(set->origins, GtidOrigin, index);
}

static inline GtidRange *gtid_range_at(const GtidOrigin *origin, guint index) {
    return &g_array_index(origin->ranges, GtidRange, index);
}

/* MySQL only. False if the range is empty or holds a number that MySQL never gives out. */
bool gtid_set_add_range(GtidSet *set, const Gtid *origin_id, GtidRange range);

/* Stores the tag in lower case. False unless it is empty or spelled as MySQL requires. */
bool gtid_assign_tag(Gtid *gtid, Slice tag);
