/* Keeps the record of a shard group: its members, their definitions, and who owns the target. Pure. */
#pragma once

#include "appliance/collector/shard/change.h"

/* A DDL of a source, or one pair of a RENAME. */
typedef struct {
    Position position;
    uint32_t step;
} ShardPlace;

Pb__ShardGroup *group_new(const char *target);
/* Makes it as new, but for its ids. */
void group_reset(Pb__ShardGroup *group);
/* An id that the group has never had, even if its record was lost. */
uint64_t group_new_id(Pb__ShardGroup *group, int64_t now_us);

/* NULL for the number 0. */
const Pb__Definition *group_definition(const Pb__ShardGroup *group, uint32_t number);
/* Keeps a copy, unless it has one, and returns its number. */
uint32_t group_keep(Pb__ShardGroup *group, const Pb__Definition *definition);
/* Drops the definitions that nothing uses. The others get new numbers. */
void group_compact(Pb__ShardGroup *group);
void group_set_joint(Pb__ShardGroup *group, const Pb__Definition *base);

/* NULL if there is none, not even one that is gone. */
Pb__ShardMember *group_find(const Pb__ShardGroup *group, const char *source_id, const char *span);
/* A new one counts as gone. */
Pb__ShardMember *group_find_or_add(Pb__ShardGroup *group, const char *source_id, const char *span);
/* Forgets the source's members that are gone as of its checkpoint. */
void group_forget_gone(Pb__ShardGroup *group, const char *source_id, uint64_t checkpoint_ts);
size_t group_count_living(const Pb__ShardGroup *group);
/* The member that has yet to give the target up, or NULL. */
Pb__ShardMember *group_owner(const Pb__ShardGroup *group);

/* A table that has been found on a source. It owns the target if it is alone and `must_share` is false. */
void group_enrol(Pb__ShardGroup *group, const char *source_id, const char *span, bool must_share,
                 bool is_expected);
/* A table that its source has not told of. That source takes the target for its own until it hands it over.
 */
void group_enrol_unaware(Pb__ShardGroup *group, const char *source_id, const char *span);
/* Whether a table that has a DDL at `place` may have the target for its own. */
bool group_claim(Pb__ShardGroup *group, const char *source_id, const char *span, ShardPlace place);

/* Each is the group's joint definition while the member has none of its own. */
const Pb__Definition *member_actual(const Pb__ShardGroup *group, const Pb__ShardMember *member);
const Pb__Definition *member_counted(const Pb__ShardGroup *group, const Pb__ShardMember *member);
bool member_has_passed(const Pb__ShardMember *member, ShardPlace place);
void member_pass(Pb__ShardMember *member, ShardPlace place);
void member_remove(Pb__ShardMember *member);
/* For messages. The caller frees it. */
char *member_label(const Pb__ShardMember *member);
