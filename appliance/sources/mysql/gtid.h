/* Sets of global transaction ids. MySQL's is a set of numbers for each server UUID and tag
 * ("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:7:tag:1-3"); MariaDB's is the last id of each domain
 * ("0-1-100"). */
#pragma once

#include "proto/buffer.h"
#include "proto/error.h"

#define GTID_TAG_MAX 32

typedef enum {
    FLAVOR_MYSQL,
    FLAVOR_MARIADB,
} Flavor;

typedef struct {
    uint8_t uuid[16];           /* MySQL */
    char tag[GTID_TAG_MAX + 1]; /* MySQL; empty for none */
    uint32_t domain;            /* MariaDB */
    uint32_t server_id;         /* MariaDB */
    uint64_t number;            /* 0 for a transaction without an id */
} Gtid;

typedef struct GtidSet GtidSet;

GtidSet *gtid_set_new(Flavor flavor);
/* Reads the server's own spelling; white space and case are free. Empty text is the empty set. */
GtidSet *gtid_set_parse(Flavor flavor, const char *text, GError **error);
void gtid_set_free(GtidSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GtidSet, gtid_set_free)

/* The server's own spelling, on one line, in a fixed order. The caller frees it. */
char *gtid_set_format(const GtidSet *set);

/* Appends an id as the server spells it, up to its number. */
void gtid_add_stem(const Gtid *gtid, Flavor flavor, Buffer *out);

/* Called for every transaction: allocates only for a new UUID, domain or gap. Ignores number 0.
 * On MariaDB the id becomes its domain's last, even if its number is lower. */
void gtid_set_add(GtidSet *set, const Gtid *gtid);
/* On MariaDB: whether the domain's last number is at least this one. False for number 0. */
bool gtid_set_contains(const GtidSet *set, const Gtid *gtid);
bool gtid_set_covers(const GtidSet *set, const GtidSet *other);
/* Adds all of `other`, which has the same flavor. */
void gtid_set_merge(GtidSet *set, const GtidSet *other);

/* Adds what a binlog file says was logged before it: the body, without header and checksum, of MySQL's
 * Previous_gtids event (35, tagged or not) or MariaDB's Gtid_list event (163). False if it is damaged. */
bool gtid_set_add_logged(GtidSet *set, Slice body);
/* MySQL only: appends the set as COM_BINLOG_DUMP_GTID takes it. */
void gtid_set_encode(const GtidSet *set, Buffer *out);

/* Reads the body of a MySQL Gtid (33), Anonymous_gtid (34) or Gtid_tagged (42) event.
 * *commit_time_us is the original commit time, or 0 if the event has none. False if it is damaged. */
bool gtid_read_mysql_event(uint8_t event_type, Slice body, Gtid *out, int64_t *commit_time_us);
