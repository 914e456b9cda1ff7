#include "appliance/rules/helper_signs.h"

#include "appliance/rules/ddl_text.h"

#define CLOCKS                                                                                               \
    "CURRENT_TIMESTAMP NOW LOCALTIME LOCALTIMESTAMP CURRENT_DATE CURDATE CURRENT_TIME CURTIME "              \
    "UTC_TIMESTAMP "                                                                                         \
    "UTC_DATE UTC_TIME UNIX_TIMESTAMP"

static bool text_matches(const Pb__Ddl *ddl, const char *pattern) {
    g_autofree char *text = ddl_text_in_utf8(ddl);
    return g_regex_match_simple(pattern, text, G_REGEX_DOTALL, 0);
}

bool sign_of_gh_ost(const Pb__Ddl *ddl) {
    return text_matches(ddl, "\\A\\s*\\w+ /\\* gh-ost \\*/");
}

/* A server logs CREATE TABLE ... SELECT in much the same form, but names an engine only if the user did. */
bool sign_of_pt_create(const Pb__Ddl *ddl) {
    return text_matches(ddl, "\\ACREATE TABLE `[^\\n]+`\\.`[^\\n]+` \\(\\n  `.*\\n\\) ENGINE=");
}

bool sign_of_pt_trigger(const Pb__Ddl *ddl) {
    return ddl->kind == PB__DDL__KIND__TRIGGER && ddl->n_names > 0 &&
           g_str_has_prefix(ddl->names[0]->table, "pt_osc_");
}

bool sign_of_pt_drop_swap(const Pb__Ddl *ddl) {
    bool checks_keys = true;
    for (size_t i = 0; i < ddl->n_settings; i++) {
        if (g_str_equal(ddl->settings[i]->name, "foreign_key_checks"))
            checks_keys = ddl->settings[i]->value != 0;
    }
    return !checks_keys && ddl->n_names == 1 && ddl_starts_with(ddl, "EXISTS");
}

bool sign_of_copy_values(const Pb__Ddl *ddl) {
    ScanContext context = ddl_scan_context(ddl);
    SqlLexer lexer = ddl_lex_body(ddl, &context);
    bool adds = token_is(sql_lexer_peek(&lexer), "ADD");
    ptrdiff_t depth = 0;
    for (Token token = sql_lexer_next(&lexer); token.kind != TOKEN_END; token = sql_lexer_next(&lexer)) {
        depth += token_is_symbol(token, '(') - token_is_symbol(token, ')');
        if (depth == 0 && token_is_symbol(token, ','))
            adds = token_is(sql_lexer_peek(&lexer), "ADD");
        if (adds && token_is(token, "AUTO_INCREMENT"))
            return true;
        if (adds && token_is(token, "DEFAULT")) {
            depth += sql_lexer_accept_symbol(&lexer, '(');
            if (token_is(sql_lexer_peek(&lexer), CLOCKS))
                return true;
        }
    }
    return false;
}
