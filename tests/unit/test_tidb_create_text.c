#include "appliance/sources/tikv/schema/create_text.h"
#include "tests/unit/tidb_sample.h"
#include "tests/unit/unit.h"

#define TWO_COLUMNS COLUMNS(COLUMN(1, T_INT), COLUMN(2, T_INT))
#define COLLATED "CHARACTER SET utf8mb4 COLLATE utf8mb4_bin"

static Buffer text;

/* The statement, or the error's message. */
static const char *statement_of(const SampleColumn *columns, const char *more) {
    g_autoptr(TidbTable) table = sample_tidb_table(columns, more);
    g_autoptr(GError) error = NULL;
    text.size = 0;
    if (!tidb_create_table_text(table, &text, &error)) {
        text.size = 0;
        buffer_add_text(&text, error->message);
    }
    return buffer_text(&text);
}

START_TEST(test_columns) {
    static const char *const cases[][3] = {
        {T_INT ",'Flen':11", NULL, "int NULL"},
        {T_TINYINT ",'Flen':1" NOT_NULL, "'default':'1'", "tinyint(1) NOT NULL DEFAULT '1'"},
        {T_INT ",'Flen':5,'Flag':96", NULL, "int(5) unsigned zerofill NULL"},
        {T_INT ",'Flag':513", NULL, "int NOT NULL"}, /* MySQL counts only in a key. */
        {T_DOUBLE ",'Flen':22", NULL, "double NULL"},
        {T_DECIMAL(-1, -1), NULL, "decimal(10,0) NULL"},
        {T_YEAR ",'Flen':4,'Flag':96", NULL, "year NULL"},
        {T_BIT UNSIGNED, "'default':'?','default_bit':'AoE='", "bit(10) NULL DEFAULT 641"},
        {T_TIMESTAMP ",'Decimal':3,'Flag':8192", "'default':'CURRENT_TIMESTAMP'",
         "timestamp(3) NULL DEFAULT CURRENT_TIMESTAMP(3) ON UPDATE CURRENT_TIMESTAMP(3)"},
        {T_DATE, "'default':'CURRENT_DATE'", "date NULL DEFAULT (CURRENT_DATE)"},
        {T_VARCHAR, "'default':'uuid()','default_is_expr':true",
         "varchar(200) " COLLATED " NULL DEFAULT (uuid())"},
        {T_TEXT, "'default':''", "text " COLLATED " NULL DEFAULT ('')"},
        {T_BINARY, "'comment':'it\\u0027s'", "binary(3) NULL COMMENT 'it\\'s'"},
        {T_ENUM, NULL, "enum('a','b','c') " COLLATED " NULL"},
        {T_INT, "'generated_expr_string':'1 + 1'", "int GENERATED ALWAYS AS (1 + 1) VIRTUAL"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *expected = g_strdup_printf("CREATE TABLE `shop`.`t` (\n  `c1` %s\n)", cases[i][2]);
        ck_assert_str_eq(statement_of(COLUMNS({1, cases[i][0], cases[i][1]}), NULL), expected);
    }
}
END_TEST

START_TEST(test_keys_and_what_is_left_out) {
    const SampleColumn *columns =
        COLUMNS(COLUMN(1, T_INT ",'Flag':515"), {2, T_BINARY, "'name':{'O':'a`b'}"}, {3, T_INT, "'state':2"},
                {4, T_INT, "'hidden':true,'generated_expr_string':'`c1` + 1'"});
    const char *more =
        "'pk_is_handle':true,'index_info':["
        "{" INDEX_ON(
            "prefix",
            "{'offset':1,'length':2}") ",'is_unique':true},"
                                       "{" INDEX_ON(
                                           "sum",
                                           PART(3)) "},"
                                                    "{" INDEX_ON(
                                                        "unfinished",
                                                        PART(0)) ",'state':3},"
                                                                 "{" INDEX_ON(
                                                                     "near",
                                                                     PART(
                                                                         0)) ",'vector_index':{}}],"
                                                                             "'fk_info':[{'state':5,'version'"
                                                                             ":0}],'constraint_info':[{'"
                                                                             "state':5,'enforced':false}]";
    ck_assert_str_eq(statement_of(columns, more), "CREATE TABLE `shop`.`t` (\n"
                                                  "  `c1` int NOT NULL AUTO_INCREMENT,\n"
                                                  "  `a``b` binary(3) NULL,\n"
                                                  "  PRIMARY KEY (`c1`),\n"
                                                  "  UNIQUE KEY `prefix` (`a``b`(2)),\n"
                                                  "  KEY `sum` ((`c1` + 1))\n"
                                                  ")");
}
END_TEST

START_TEST(test_partitions) {
    static const char *const cases[][3] = {
        {"'type':1,'expr':'`c1`'", ",'less_than':['MAXVALUE']",
         "RANGE (`c1`) (\n  PARTITION `p` VALUES LESS THAN (MAXVALUE)"},
        {"'type':2,'expr':'`c1`'", "", "HASH (`c1`) (\n  PARTITION `p`"},
        {"'type':3,'expr':'`c1`'", ",'in_values':[['1'],['NULL']]",
         "LIST (`c1`) (\n  PARTITION `p` VALUES IN (1,NULL)"},
        {"'type':3,'columns':[{'O':'c1'},{'O':'c2'}]", ",'in_values':[['1','2']]",
         "LIST COLUMNS (`c1`,`c2`) (\n  PARTITION `p` VALUES IN ((1,2))"},
        {"'type':4,'columns':[{'O':'c1'}]", "", "KEY (`c1`) (\n  PARTITION `p`"},
        {"'type':9", "", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *more = g_strdup_printf(
            "'partition':{'enable':true,%s,'definitions':[{'name':{'O':'p'}%s}]}", cases[i][0], cases[i][1]);
        g_autofree char *expected = cases[i][2] == NULL
                                        ? g_strdup("unknown method 9\nhint: ")
                                        : g_strdup_printf("\n)\nPARTITION BY %s\n)", cases[i][2]);
        const char *statement = statement_of(TWO_COLUMNS, more);
        assert_contains(statement, expected);
    }
}
END_TEST

START_TEST(test_views_sequences_and_databases) {
    ck_assert_str_eq(
        statement_of(TWO_COLUMNS,
                     "'view':{'view_select':'SELECT 1,2','view_definer':{'Username':'u','Hostname':'%'}}"),
        "CREATE DEFINER=`u`@`%` SQL SECURITY DEFINER VIEW `shop`.`t` (`c1`,`c2`) AS SELECT 1,2");
    ck_assert_str_eq(statement_of(TWO_COLUMNS,
                                  "'sequence':{'sequence_start':2,'sequence_min_value':1,"
                                  "'sequence_max_value':9223372036854775806,'sequence_increment':3}"),
                     "CREATE SEQUENCE `shop`.`t` START WITH 2 MINVALUE 1 MAXVALUE 9223372036854775806 "
                     "INCREMENT BY 3 NOCYCLE");
    text.size = 0;
    tidb_create_database_text(
        &(TidbDatabase){.name = "a`b", .charset = "utf8mb4", .collation = "utf8mb4_bin"}, &text);
    ck_assert_str_eq(buffer_text(&text), "CREATE DATABASE IF NOT EXISTS `a``b` " COLLATED);
}
END_TEST

UNIT_SUITE(tidb_create_text, test_columns, test_keys_and_what_is_left_out, test_partitions,
           test_views_sequences_and_databases)
