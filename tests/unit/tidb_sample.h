/* Definitions of TiDB tables for tests. In the JSON, ' stands for ". */
#pragma once

#include "appliance/sources/tikv/schema/layout.h"

/* Table 104, handle 1. */
#define SAMPLE_KEY "7480000000000000685f728000000000000001"
#define BINARY ",'Charset':'binary','Collate':'binary'"
#define UTF8 ",'Charset':'utf8mb4','Collate':'utf8mb4_bin'"

/* The types, by TiDB's numbers. More fields of the type may follow each. */
#define T_TINYINT "'Tp':1"
#define T_INT "'Tp':3"
#define T_FLOAT "'Tp':4,'Decimal':-1"
#define T_DOUBLE "'Tp':5,'Decimal':-1"
#define T_TIMESTAMP "'Tp':7"
#define T_BIGINT "'Tp':8"
#define T_DATE "'Tp':10"
#define T_TIME "'Tp':11"
#define T_DATETIME "'Tp':12"
#define T_YEAR "'Tp':13"
#define T_VARCHAR "'Tp':15,'Flen':200" UTF8
#define T_BIT "'Tp':16,'Flen':10"
#define T_VECTOR "'Tp':225,'Flen':-1"
#define T_JSON "'Tp':245"
#define T_DECIMAL(digits, scale) "'Tp':246,'Flen':" #digits ",'Decimal':" #scale
#define T_ENUM "'Tp':247,'Elems':['a','b','c']" UTF8
#define T_SET "'Tp':248,'Elems':['a','b','c']" UTF8
#define T_TEXT "'Tp':252" UTF8
#define T_BINARY "'Tp':254,'Flen':3" BINARY
#define NOT_NULL ",'Flag':1"
#define IN_KEY ",'Flag':3"
#define UNSIGNED ",'Flag':32"

/* Its name is c and its id. A list of them ends with the id 0. */
typedef struct {
    int id;
    const char *type;
    const char *more; /* Further fields, which override; or NULL. */
} SampleColumn;

#define COLUMNS(...) ((const SampleColumn[]){__VA_ARGS__, {0}})
#define COLUMN(id, type)                                                                                     \
    { id, type, NULL }

/* More fields of the index follow. */
#define INDEX_ON(name, parts) "'state':5,'idx_name':{'O':'" name "'},'idx_cols':[" parts "]"
#define PART(offset) "{'offset':" #offset ",'length':-1}"
#define COMMON_HANDLE(parts)                                                                                 \
    "'is_common_handle':true,'index_info':[{" INDEX_ON("PRIMARY", parts) ",'is_primary':true}]"

static inline TidbTable *sample_table_of_json(Slice text) {
    g_autoptr(GError) error = NULL;
    g_autoptr(TidbJson) definition = tidb_json_parse(text, "a table", &error);
    return definition == NULL ? NULL
                              : tidb_table_new(&(TidbDatabase){.id = 2, .name = "shop"}, NULL, definition);
}

/* `shop`.`t`, unless `more` names another. */
static inline TidbTable *sample_tidb_table(const SampleColumn *columns, const char *more) {
    g_auto(Buffer) json = {0};
    buffer_add_text(&json, "{'id':104,'name':{'O':'t'},'state':5,'cols':[");
    for (const SampleColumn *column = columns; column->id != 0; column++)
        buffer_printf(&json, "%s{'id':%d,'name':{'O':'c%d','L':'c%d'},'state':5,'version':2,'type':{%s}%s%s}",
                      column == columns ? "" : ",", column->id, column->id, column->id, column->type,
                      column->more == NULL ? "" : ",", column->more == NULL ? "" : column->more);
    buffer_printf(&json, "]%s%s}", more == NULL ? "" : ",", more == NULL ? "" : more);
    g_strdelimit((char *)buffer_text(&json), "'", '"');
    TidbTable *table = sample_table_of_json(buffer_slice(&json));
    g_assert_nonnull(table);
    return table;
}
