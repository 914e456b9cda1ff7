#include "appliance/rules/ddl_text.h"

#include "appliance/sources/mysql/query_event.h"
#include "proto/charset_table.h"

enum {
    COLLATION_UTF8MB4 = 45,
    /* Servers disarm in their binlog the versioned comments that they did not run. */
    NEWEST_VERSION = 999999,
};

ScanContext ddl_scan_context(const Pb__Ddl *ddl) {
    const Charset *charset = charset_of_collation(ddl->client_collation);
    return (ScanContext){.database = ddl->database,
                         .charset = charset != NULL ? charset : charset_of_collation(COLLATION_UTF8MB4),
                         .sql_mode = ddl->sql_mode,
                         .server_version = NEWEST_VERSION,
                         .is_mariadb = ddl->from_mariadb};
}

static size_t offset_in(const Pb__Ddl *ddl, Token token) {
    return (size_t)(token.text.data - ddl->text.data);
}

bool ddl_starts_with(const Pb__Ddl *ddl, const char *choices) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = sql_lexer_start(slice_of_field(ddl->text), &context);
    Token token = sql_lexer_skip_past(&lexer, choices);
    return token.kind != TOKEN_END && ddl->n_names > 0 && offset_in(ddl, token) < ddl->names[0]->offset;
}

/* It reads its way there, since the name may stand inside a versioned comment. */
SqlLexer ddl_lex_body(const Pb__Ddl *ddl, const ScanContext *context) {
    SqlLexer lexer = sql_lexer_start(slice_of_field(ddl->text), context);
    uint64_t end = ddl->n_names == 0 ? 0 : ddl->names[0]->offset + ddl->names[0]->size;
    while (lexer.rest.size > 0 && ddl->text.len - lexer.rest.size < end)
        sql_lexer_next(&lexer);
    return lexer;
}

bool ddl_is_like(const Pb__Ddl *ddl) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = ddl_lex_body(ddl, &context);
    sql_lexer_accept_symbol(&lexer, '(');
    return ddl->kind == PB__DDL__KIND__CREATE_TABLE && ddl->n_names > 1 && sql_lexer_accept(&lexer, "LIKE");
}

bool ddl_trigger_table(const Pb__Ddl *ddl, ScannedName *table) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = ddl_lex_body(ddl, &context);
    if (ddl->kind != PB__DDL__KIND__TRIGGER || ddl->n_names == 0 ||
        sql_lexer_skip_past(&lexer, "ON").kind == TOKEN_END)
        return false;
    Token first = sql_lexer_next(&lexer);
    Token last = sql_lexer_accept_symbol(&lexer, '.') ? sql_lexer_next(&lexer) : first;
    char *name = sql_lexer_decode_name(&lexer, last);
    if (name == NULL)
        return false;
    *table = (ScannedName){.database = g_strdup(ddl->names[0]->database),
                           .table = name,
                           .offset = offset_in(ddl, first),
                           .size = offset_in(ddl, last) + last.text.size - offset_in(ddl, first)};
    return true;
}

char *ddl_text_in_utf8(const Pb__Ddl *ddl) {
    if (ddl->text.len == 0)
        return g_strdup("");
    char *text = charset_to_utf8(ddl_scan_context(ddl).charset, slice_of_field(ddl->text));
    return text != NULL ? text : g_utf8_make_valid((const char *)ddl->text.data, (gssize)ddl->text.len);
}

/* Takes the session and the text from `ddl`, and finds the rest anew. */
static Pb__Ddl *scan_again(Pb__Ddl ddl) {
    ScanContext context = ddl_scan_context(&ddl);
    /* The scanner expects MySQL to spell these names in UTF-8, as in its binlog. Here they are as MariaDB's.
     */
    context.is_mariadb |= ddl.kind == PB__DDL__KIND__VIEW || ddl.kind == PB__DDL__KIND__ROUTINE;
    g_auto(ScannedStatement) scanned = {0};
    ddl_scan(slice_of_field(ddl.text), &context, &scanned);
    if (scanned.names == NULL)
        scanned.names = g_array_new(false, false, sizeof(ScannedName));
    g_auto(Buffer) packed = {0};
    query_event_pack_ddl(&(QueryEvent){.text = slice_of_field(ddl.text)}, &scanned, (Pb__Ddl)PB__DDL__INIT,
                         &packed);
    g_autoptr(Pb__Ddl) found = pb__ddl__unpack(NULL, packed.size, packed.data);
    ddl.kind = found->kind;
    ddl.text = found->text;
    ddl.names = found->names;
    ddl.n_names = found->n_names;
    ddl.has_references = found->has_references;
    ddl.names_constraint = found->names_constraint;
    ddl.may_swap_data = found->may_swap_data;
    return message_copy(&ddl);
}

Pb__Ddl *ddl_in_session_of(const Pb__Ddl *ddl, Slice text) {
    Pb__Ddl other = *ddl;
    other.kind = PB__DDL__KIND__UNKNOWN;
    other.text = field_of_slice(text);
    other.fills_unlogged_values = false;
    if (!g_str_equal(charset_name(ddl_scan_context(ddl).charset), "utf8mb4"))
        other.connection_collation = COLLATION_UTF8MB4;
    other.client_collation = COLLATION_UTF8MB4;
    return scan_again(other);
}

Pb__Ddl *ddl_in_session_printf(const Pb__Ddl *ddl, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return ddl_in_session_of(ddl, slice_of_text(text));
}

/* Of two settings with one name, the later holds. */
Pb__Ddl *ddl_without_key_checks(Pb__Ddl *ddl) {
    g_autoptr(Pb__Ddl) old = ddl;
    Pb__Setting off = PB__SETTING__INIT;
    off.name = "foreign_key_checks";
    g_autoptr(GPtrArray) settings = g_ptr_array_new();
    for (size_t i = 0; i < old->n_settings; i++)
        g_ptr_array_add(settings, old->settings[i]);
    g_ptr_array_add(settings, &off);
    Pb__Ddl unchecked = *old;
    unchecked.settings = (Pb__Setting **)settings->pdata;
    unchecked.n_settings = settings->len;
    return message_copy(&unchecked);
}

/* NULL if the character set lacks one of its characters. */
static char *encode(const Charset *charset, const char *text) {
    if (g_str_is_ascii(text) || charset->iconv_name == NULL)
        return g_strdup(text);
    g_autofree char *encoded = g_convert(text, -1, charset->iconv_name, "UTF-8", NULL, NULL, NULL);
    g_autofree char *read_back = encoded == NULL ? NULL : charset_to_utf8(charset, slice_of_text(encoded));
    return g_strcmp0(read_back, text) == 0 ? g_steal_pointer(&encoded) : NULL;
}

static bool fail_to_edit(GError **error) {
    return fail(error,
                "ringfeed could not rewrite the names in it\n"
                "hint: Run it on the target by hand, and leave it out with ignore-sql in an event filter.");
}

void ddl_edit_replace(DdlEdit *edit, size_t offset, size_t size, const char *part) {
    Slice old = slice_of_field(edit->ddl->text);
    if (edit->error != NULL)
        return;
    if (offset < edit->done || offset > old.size || size > old.size - offset) {
        fail_to_edit(&edit->error);
        return;
    }
    const Charset *charset = ddl_scan_context(edit->ddl).charset;
    g_autofree char *encoded = encode(charset, part);
    if (encoded == NULL) {
        fail(&edit->error,
             "it was sent in the character set %s, which cannot spell %s\n"
             "hint: Run it on the target by hand, and leave it out with ignore-sql in an event filter.",
             charset_name(charset), part);
        return;
    }
    buffer_add(&edit->text, old.data + edit->done, offset - edit->done);
    buffer_add_text(&edit->text, encoded);
    edit->done = offset + size;
}

Pb__Ddl *ddl_edit_finish(DdlEdit *edit, const char *database, GError **error) {
    ddl_edit_replace(edit, edit->ddl->text.len, 0, "");
    g_auto(Buffer) text = edit->text;
    if (edit->error != NULL) {
        g_propagate_error(error, edit->error);
        return NULL;
    }
    Pb__Ddl changed = *edit->ddl;
    changed.text = field_of_slice(buffer_slice(&text));
    changed.database = (char *)database;
    g_autoptr(Pb__Ddl) scanned = scan_again(changed);
    if (scanned->kind != edit->ddl->kind) {
        fail_to_edit(error);
        return NULL;
    }
    return g_steal_pointer(&scanned);
}
