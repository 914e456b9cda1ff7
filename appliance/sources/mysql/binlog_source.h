/* MySQL or MariaDB as a source. Each call does what its namesake in source.h or copy.h says. */
#pragma once

#include "appliance/sources/copy.h"
#include "appliance/sources/source.h"

bool binlog_validate(const char *uri, const char *start_at, GError **error);
char *binlog_route(const char *uri);
Pb__Mark *binlog_locate(const Pb__Locate *locate, const char *spool_folder, uint64_t *end_ts, GError **error);
bool binlog_logs_names(const char *uri, bool *logs_names, GError **error);
void binlog_follow(const char *uri, const Pb__Mark *after, const char *spool_folder,
                   const StreamOutput *output, GError **error);
Pb__Schema *binlog_survey(const Pb__Locate *request, const char *spool_folder, Pb__Mark **start,
                          GError **error);

typedef struct MysqlReader MysqlReader;

MysqlReader *mysql_reader_new(const char *uri, GError **error);
void mysql_reader_free(MysqlReader *reader);
Pb__CopyRange *mysql_reader_read(MysqlReader *reader, const Pb__CopyRead *request, Spool *pieces,
                                 GError **error);
