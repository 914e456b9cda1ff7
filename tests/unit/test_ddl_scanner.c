#include "appliance/sources/mysql/create_select.h"
#include "appliance/sources/mysql/ddl_scanner.h"
#include "tests/unit/unit.h"

enum {
    LATIN1 = 8,
    GBK = 28,
    UTF8MB4 = 45
};
enum {
    ANSI_QUOTES = 1 << 2,
    MSSQL = 1 << 10,
    NO_BACKSLASH_ESCAPES = 1 << 20
};

static ScanContext mysql(void) {
    return (ScanContext){.database = "d", .charset = charset_of_collation(UTF8MB4), .server_version = 80402};
}

static ScanContext mariadb(void) {
    ScanContext context = mysql();
    context.server_version = 101119;
    context.is_mariadb = true;
    return context;
}

/* `expected` is the label, or else the names: a new one after ">", a mentioned one after "~". */
static void check(ScanContext context, const char *sql, StatementKind kind, const char *expected) {
    static const char *const marks[] = {[NAME_SUBJECT] = "", [NAME_NEW] = ">", [NAME_MENTIONED] = "~"};
    g_auto(ScannedStatement) statement = {0};
    ddl_scan(slice_of_text(sql), &context, &statement);
    g_autoptr(GString) found = g_string_new(statement.label);
    for (guint i = 0; statement.names != NULL && i < statement.names->len; i++) {
        const ScannedName *name = &g_array_index(statement.names, ScannedName, i);
        g_string_append_printf(found, "%s%s%s", i > 0 ? " " : "", marks[name->role], name->database);
        if (name->table != NULL)
            g_string_append_printf(found, "/%s", name->table);
    }
    ck_assert_msg(statement.kind == kind, "kind %d for: %s", statement.kind, sql);
    ck_assert_msg(strcmp(found->str, expected) == 0, "found \"%s\" in: %s", found->str, sql);
}

/* Kind, size and flags only. */
static ScannedStatement facts_of(const char *sql) {
    ScanContext context = mariadb();
    g_auto(ScannedStatement) statement = {0};
    ddl_scan(slice_of_text(sql), &context, &statement);
    ScannedStatement facts = statement;
    facts.names = NULL;
    facts.label = NULL;
    return facts;
}

START_TEST(test_transaction_control) {
    check(mysql(), "BEGIN", STATEMENT_BEGIN, "");
    check(mariadb(), "BEGIN NOT ATOMIC SELECT 1; END", STATEMENT_UNKNOWN, "");
    check(mysql(), "commit /* x */", STATEMENT_COMMIT, "");
    check(mysql(), "ROLLBACK", STATEMENT_ROLLBACK, "");
    check(mysql(), "SAVEPOINT `a ``b`", STATEMENT_SAVEPOINT, "a `b");
    check(mysql(), "ROLLBACK WORK TO SAVEPOINT x", STATEMENT_ROLLBACK_TO, "x");
    check(mysql(), "ROLLBACK TO savepoint", STATEMENT_ROLLBACK_TO, "savepoint");
    check(mysql(), "RELEASE SAVEPOINT x", STATEMENT_RELEASE_SAVEPOINT, "x");
    check(mysql(), "XA START X'61',X'',1", STATEMENT_XA_START, "X'61',X'',1");
    check(mysql(), "XA END X'61',X'',1", STATEMENT_XA_END, "X'61',X'',1");
    check(mysql(), "XA COMMIT X'61',X'',1 ONE PHASE", STATEMENT_XA_COMMIT, "X'61',X'',1");
    check(mysql(), "XA ROLLBACK 'one'", STATEMENT_XA_ROLLBACK, "'one'");
}
END_TEST

START_TEST(test_begin_allocates_nothing) {
    ScanContext context = mysql();
    ScannedStatement statement;
    ddl_scan(slice_of_text("BEGIN"), &context, &statement);
    ck_assert_ptr_null(statement.names);
    ck_assert_ptr_null(statement.label);
}
END_TEST

START_TEST(test_row_changes_logged_as_text) {
    check(mysql(), "INSERT LOW_PRIORITY IGNORE INTO a.t VALUES (1)", STATEMENT_DML, "a/t");
    check(mysql(), "UPDATE t x SET a = 1, b = 2", STATEMENT_DML, "d/t");
    check(mysql(), "UPDATE t JOIN u USING (id) SET u.a = 1", STATEMENT_DML, "");
    check(mysql(), "DELETE FROM t WHERE a IN (1, 2)", STATEMENT_DML, "d/t");
    check(mysql(), "DELETE FROM x USING t AS x", STATEMENT_DML, "");
    check(mysql(), "LOAD DATA INFILE 'table' INTO TABLE t", STATEMENT_DML, "d/t");
    check(mysql(), "SELECT `d`.`f`()", STATEMENT_DML, "");
    check(mariadb(), "ANALYZE FORMAT=JSON UPDATE t SET a = 1", STATEMENT_DML, "d/t");
    check(mysql(), "CREATE TABLE t (SELECT 1 UNION (SELECT 2))", STATEMENT_DML, "d/t");
    check(mysql(), "CREATE TABLE t AS TABLE u", STATEMENT_DML, "d/t");
    check(mysql(), "CREATE TABLE t VALUES ROW(1)", STATEMENT_DML, "d/t");
}
END_TEST

START_TEST(test_ignored_and_unknown) {
    check(mysql(), "", STATEMENT_IGNORED, "");
    check(mariadb(), "# Dummy event", STATEMENT_IGNORED, "");
    check(mysql(), "DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t", STATEMENT_IGNORED, "");
    check(mariadb(), "CREATE OR REPLACE USER u", STATEMENT_IGNORED, "");
    check(mysql(), "RENAME USER a TO b", STATEMENT_IGNORED, "");
    check(mysql(), "SET PASSWORD FOR a = 'x'", STATEMENT_IGNORED, "");
    check(mysql(), "ANALYZE TABLE t UPDATE HISTOGRAM ON a", STATEMENT_IGNORED, "");
    check(mysql(), "CREATE AGGREGATE FUNCTION f RETURNS REAL SONAME 'f.so'", STATEMENT_IGNORED, "");
    check(mysql(), "CREATE TABLESPACE s", STATEMENT_UNKNOWN, "");
    check(mysql(), "DROP TABLE a, `unclosed", STATEMENT_UNKNOWN, "");
    check(mysql(), "DROP TABLE `\xff`", STATEMENT_UNKNOWN, "");
}
END_TEST

START_TEST(test_databases) {
    check(mysql(), "CREATE SCHEMA /*!32312 IF NOT EXISTS*/ `a.b`", STATEMENT_CREATE_DATABASE, "a.b");
    check(mysql(), "DROP DATABASE IF EXISTS a", STATEMENT_DROP_DATABASE, "a");
    check(mysql(), "ALTER DATABASE a READ ONLY = 1", STATEMENT_ALTER_DATABASE, "a");
    check(mysql(), "ALTER DATABASE CHARACTER SET latin1", STATEMENT_ALTER_DATABASE, "d");
    check(mariadb(), "ALTER DATABASE CHARSET DEFAULT", STATEMENT_ALTER_DATABASE, "d");
    check(mariadb(), "ALTER DATABASE COMMENT 'x'", STATEMENT_ALTER_DATABASE, "d");
    check(mariadb(), "ALTER DATABASE comment COMMENT 'x'", STATEMENT_ALTER_DATABASE, "comment");
}
END_TEST

START_TEST(test_create_table) {
    const StatementKind kind = STATEMENT_CREATE_TABLE;
    check(mariadb(), "CREATE OR REPLACE TABLE a . t (LIKE u)", kind, "a/t ~d/u");
    check(mysql(), "CREATE TABLE a.select (x INT REFERENCES p (i), y INT REFERENCES b.p (i))", kind,
          "a/select ~a/p ~b/p");
    check(mysql(), "CREATE TABLE t (a TEXT CHECK (a LIKE b)) COMMENT 'select'", kind, "d/t");
    check(mysql(), "CREATE TABLE t (a INT) PARTITION BY LIST (a) (PARTITION p VALUES IN (1))", kind, "d/t");
    check(mysql(), "CREATE TABLE a.m (i INT) ENGINE=MERGE UNION=(x, b.y)", kind, "a/m ~d/x ~b/y");
    check(mariadb(), "CREATE SEQUENCE IF NOT EXISTS s START WITH 1", kind, "d/s");
    check(mariadb(), "CREATE TABLE a.t (i INT DEFAULT NEXT VALUE FOR s, j INT DEFAULT nextval(`b`.`s`))",
          kind, "a/t ~d/s ~b/s");
    check(mariadb(), "CREATE TABLE t (i INT DEFAULT s.nextval, j INT DEFAULT b.s.currval)", kind,
          "d/t ~d/s ~b/s");
    check(mariadb(), "CREATE TABLE t (nextval TEXT, KEY nextval (a), KEY (nextval(5)))", kind, "d/t");
}
END_TEST

START_TEST(test_alter_table) {
    const StatementKind kind = STATEMENT_ALTER_TABLE;
    check(mariadb(), "ALTER ONLINE IGNORE TABLE IF EXISTS a.t WAIT 5 RENAME u", kind, "a/t >d/u");
    check(mysql(), "ALTER TABLE t RENAME COLUMN a TO b, RENAME KEY c TO e, RENAME INDEX f TO g", kind, "d/t");
    check(mysql(), "ALTER TABLE t RENAME AS u, RENAME TO v", kind, "d/t ~d/u >d/v");
    check(mysql(), "ALTER TABLE b.t ADD FOREIGN KEY (i) REFERENCES p (i), RENAME c.t", kind, "b/t ~c/p >c/t");
    check(mysql(), "ALTER TABLE a.t EXCHANGE PARTITION p WITH TABLE u", kind, "a/t d/u");
    check(mariadb(), "ALTER TABLE t CONVERT TABLE u TO PARTITION p VALUES IN (1)", kind, "d/t d/u");
    check(mariadb(), "SET STATEMENT a=1, b='for' FOR ALTER TABLE .t FORCE", kind, "d/t");
    check(mysql(), "CREATE UNIQUE INDEX `on` USING BTREE ON a.t (x)", kind, "a/t");
    check(mariadb(), "DROP INDEX IF EXISTS i ON t", kind, "d/t");
}
END_TEST

START_TEST(test_drop_truncate_and_rename) {
    check(mysql(), "DROP TABLE IF EXISTS `a`,`b`.`c` /* generated by server */", STATEMENT_DROP_TABLE,
          "d/a b/c");
    check(mysql(), "/* BEGIN */ TRUNCATE /* x */ 1e", STATEMENT_TRUNCATE_TABLE, "d/1e");
    check(mariadb(), "RENAME TABLES IF EXISTS a WAIT 1 TO b, x.c TO a", STATEMENT_RENAME_TABLE,
          "d/a >d/b x/c >d/a");
}
END_TEST

START_TEST(test_stored_objects) {
    check(mysql(),
          "CREATE OR REPLACE ALGORITHM=MERGE DEFINER=`a`@`%` SQL SECURITY INVOKER VIEW v AS SELECT 1",
          STATEMENT_VIEW, "d/v");
    check(mysql(), "DROP VIEW IF EXISTS v, a.w", STATEMENT_VIEW, "d/v a/w");
    check(mysql(), "CREATE DEFINER=a@127.0.0.1 PROCEDURE p() DROP TABLE t", STATEMENT_ROUTINE, "d/p");
    check(mariadb(), "CREATE DEFINER=`role` PACKAGE BODY a.p AS END", STATEMENT_ROUTINE, "a/p");
    check(mysql(),
          "/*!50003 CREATE*/ /*!50017 DEFINER=CURRENT_USER()*/ /*!50003 TRIGGER g AFTER DELETE ON t */",
          STATEMENT_TRIGGER, "d/g");
    check(mysql(), "ALTER EVENT e RENAME TO a.f", STATEMENT_EVENT, "d/e >a/f");
    check(mysql(), "ALTER EVENT e DO RENAME TABLE a TO b", STATEMENT_EVENT, "d/e");
}
END_TEST

START_TEST(test_comments_run_as_on_each_server) {
    const StatementKind kind = STATEMENT_DROP_TABLE;
    const char *sql =
        "DROP TABLE a /*!50699 ,b*/ /*!80000 ,c*/ /*M!100000 ,e*/ /*!101120 ,f*/ /*!080400 ,g*/";
    check(mysql(), sql, kind, "d/a d/b d/c d/g");
    check(mariadb(), sql, kind, "d/a d/b d/e");
    check(mysql(), "DROP TABLE a /*!99999 /* x */ ,b */ /* /* */ ,c", kind, "d/a d/c");
    check(mysql(), "DROP TABLE a -- ,b\n # ,c\n ,e --", kind, "d/a d/e");
    check(mysql(), "ALTER TABLE t ADD a INT DEFAULT (1--1), RENAME u", STATEMENT_ALTER_TABLE, "d/t >d/u");
}
END_TEST

START_TEST(test_sql_modes) {
    ScanContext context = mariadb();
    check(context, "ALTER TABLE t COMMENT 'a\\', RENAME u -- '", STATEMENT_ALTER_TABLE, "d/t");
    context.sql_mode = ANSI_QUOTES | MSSQL | NO_BACKSLASH_ESCAPES;
    check(context, "ALTER TABLE t COMMENT 'a\\', RENAME u -- '", STATEMENT_ALTER_TABLE, "d/t >d/u");
    check(context, "DROP TABLE \"a\"\"b\".[c]]e]", STATEMENT_DROP_TABLE, "a\"b/c]e");
}
END_TEST

START_TEST(test_client_charsets) {
    ScanContext context = mysql();
    context.charset = charset_of_collation(GBK);
    check(context, "ALTER TABLE `\xd5\x60` COMMENT '\xd5\x5c', RENAME \xd5\x5c", STATEMENT_ALTER_TABLE,
          "d/誤 >d/誠");
    check(context, "SAVEPOINT `誠`", STATEMENT_SAVEPOINT, "誠");
    context.charset = charset_of_collation(LATIN1);
    check(context, "TRUNCATE\240caf\351", STATEMENT_TRUNCATE_TABLE, "d/café");
    check(context, "CREATE VIEW `vé` AS select 1", STATEMENT_VIEW, "d/vé");
}
END_TEST

START_TEST(test_a_name_knows_its_place) {
    ScanContext context = mysql();
    g_auto(ScannedStatement) statement = {0};
    ddl_scan(slice_of_text("TRUNCATE `a` . b ;"), &context, &statement);
    ck_assert_uint_eq(g_array_index(statement.names, ScannedName, 0).offset, strlen("TRUNCATE "));
    ck_assert_uint_eq(g_array_index(statement.names, ScannedName, 0).size, strlen("`a` . b"));
}
END_TEST

START_TEST(test_size_leaves_out_the_tail) {
    ck_assert_uint_eq(facts_of("DROP TABLE t ;; -- x").size, strlen("DROP TABLE t"));
    ck_assert_uint_eq(facts_of("CREATE TABLE t (a INT) START TRANSACTION").size,
                      strlen("CREATE TABLE t (a INT)"));
    const char *routine = "CREATE PROCEDURE p() BEGIN DO 1; START TRANSACTION; END";
    ck_assert_uint_eq(facts_of(routine).size, strlen(routine));
}
END_TEST

START_TEST(test_start_transaction_before_other_options_is_blanked) {
    ScanContext context = mysql();
    char sql[] = "CREATE TABLE start (a INT) START TRANSACTION COMMENT='START TRANSACTION'";
    ck_assert_uint_eq(facts_of(sql).size, strlen(sql));
    ck_assert(create_select_blank_mark((uint8_t *)sql, strlen(sql), &context));
    ck_assert_str_eq(sql, "CREATE TABLE start (a INT)                   COMMENT='START TRANSACTION'");
    ck_assert(!create_select_blank_mark((uint8_t *)sql, strlen(sql), &context));
}
END_TEST

START_TEST(test_constraint_flags) {
    ck_assert(facts_of("CREATE TABLE t (a INT REFERENCES p (a))").has_references);
    ck_assert(facts_of("ALTER TABLE t ADD CHECK (a > 0)").names_constraint);
    ck_assert(!facts_of("ALTER TABLE t ADD CHECK (a > 0)").has_references);
    ck_assert(!facts_of("ALTER TABLE t ADD `check` INT").names_constraint);
}
END_TEST

START_TEST(test_swaps_are_flagged) {
    ck_assert(facts_of("ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u").may_swap_data);
    ck_assert(facts_of("ALTER TABLE t NOWAIT CHANGE y x INT AFTER id, CHANGE x y INT AFTER x").may_swap_data);
    ck_assert(facts_of("ALTER TABLE t RENAME COLUMN a TO b, RENAME COLUMN b TO a").may_swap_data);
    ck_assert(facts_of("ALTER TABLE t MODIFY a DECIMAL(5,2) FIRST, MODIFY b INT AFTER a").may_swap_data);
    ck_assert(facts_of("ALTER TABLE t DROP a, CHANGE b a INT, ADD b INT").may_swap_data);
    ck_assert(!facts_of("ALTER TABLE t CHANGE a b INT FIRST").may_swap_data);
    ck_assert(!facts_of("ALTER TABLE t CHANGE a `a` INT, CHANGE b b INT").may_swap_data);
    ck_assert(!facts_of("ALTER TABLE t ADD a INT FIRST, ADD b INT AFTER a").may_swap_data);
}
END_TEST

UNIT_SUITE(ddl_scanner, test_transaction_control, test_begin_allocates_nothing,
           test_row_changes_logged_as_text, test_ignored_and_unknown, test_databases, test_create_table,
           test_alter_table, test_drop_truncate_and_rename, test_stored_objects,
           test_comments_run_as_on_each_server, test_sql_modes, test_client_charsets,
           test_a_name_knows_its_place, test_size_leaves_out_the_tail,
           test_start_transaction_before_other_options_is_blanked, test_constraint_flags,
           test_swaps_are_flagged)
