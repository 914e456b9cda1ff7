/* Finds what kind of statement a query event holds and which names are in it, without a SQL grammar.
 * It never fails: what it cannot place is STATEMENT_UNKNOWN. */
#pragma once

#include "proto/charset.h"

typedef enum {
    STATEMENT_UNKNOWN,
    /* Transaction control */
    STATEMENT_BEGIN,
    STATEMENT_COMMIT,
    STATEMENT_ROLLBACK,
    STATEMENT_SAVEPOINT,
    STATEMENT_ROLLBACK_TO,
    STATEMENT_RELEASE_SAVEPOINT,
    STATEMENT_XA_START,
    STATEMENT_XA_END,
    STATEMENT_XA_COMMIT,
    STATEMENT_XA_ROLLBACK,
    /* Changes rows, but was logged as text: INSERT, UPDATE, DELETE, REPLACE, LOAD, SELECT, DO, CALL, WITH,
     * and a CREATE TABLE that still has its SELECT. Names holds the table if it is plain to see. */
    STATEMENT_DML,
    /* Has no effect on replicated data: accounts, roles and grants, servers and loadable functions, FLUSH,
     * ANALYZE, OPTIMIZE, REPAIR, anything on a TEMPORARY table, and text that is only a comment. */
    STATEMENT_IGNORED,
    /* Names holds one entry, whose table is NULL. */
    STATEMENT_CREATE_DATABASE,
    STATEMENT_ALTER_DATABASE,
    STATEMENT_DROP_DATABASE,
    /* Sequences count as tables, and CREATE INDEX and DROP INDEX as ALTER TABLE. */
    STATEMENT_CREATE_TABLE,
    STATEMENT_ALTER_TABLE,
    STATEMENT_DROP_TABLE,
    STATEMENT_TRUNCATE_TABLE,
    STATEMENT_RENAME_TABLE,
    /* CREATE, ALTER or DROP of the object. Names holds the objects themselves, and nothing from their bodies.
     */
    STATEMENT_VIEW,
    STATEMENT_ROUTINE, /* procedure, function or package */
    STATEMENT_TRIGGER,
    STATEMENT_EVENT,
} StatementKind;

typedef enum {
    NAME_SUBJECT, /* What the statement creates, changes or drops; the other table of an EXCHANGE or CONVERT.
                   */
    NAME_NEW,     /* What the subject before it is renamed to. */
    NAME_MENTIONED, /* After REFERENCES or LIKE, a sequence in a default, a member of a MERGE table's UNION.
                     */
} NameRole;

typedef struct {
    NameRole role;
    char *database; /* UTF-8. Filled in as the server would where the text has none; "" if nothing tells. */
    char *table;    /* UTF-8 */
    size_t offset;  /* Where the name stands in the text, qualifier and quotes included. */
    size_t size;    /* 0 for an ALTER DATABASE that names none. */
} ScannedName;

typedef struct {
    const char *database;    /* The session's default, UTF-8; "" for none. */
    const Charset *charset;  /* The client's. */
    uint64_t sql_mode;       /* As logged; ANSI_QUOTES, NO_BACKSLASH_ESCAPES and MariaDB's MSSQL matter. */
    uint32_t server_version; /* 80402 for 8.4.2; decides which versioned comments ran. */
    bool is_mariadb;
} ScanContext;

typedef struct {
    StatementKind kind;
    GArray *names; /* ScannedName, in the order of the text */
    char *label;   /* A savepoint's name in UTF-8, or an XA statement's XID as it is spelled; else NULL. */
    size_t size;   /* The text that a target should run: without a closing semicolon, and without the START
                    * TRANSACTION that MySQL appends to the CREATE TABLE of a CREATE ... SELECT. */
    bool has_references;   /* Declares a foreign key, or a MERGE table's members. */
    bool names_constraint; /* Has CONSTRAINT, CHECK or REFERENCES, whose names are unique in a database. */
    bool may_swap_data;    /* An ALTER that may leave the definition as it was, yet undo itself if run twice:
                            * EXCHANGE PARTITION, or several columns renamed or moved at once. */
    bool fills_unlogged_values; /* Adds a column whose default differs each time, such as UUID(). */
} ScannedStatement;

void ddl_scan(Slice text, const ScanContext *context, ScannedStatement *out);
void scanned_statement_clear(ScannedStatement *statement);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ScannedStatement, scanned_statement_clear)
