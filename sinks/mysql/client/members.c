#include "sinks/mysql/client/members.h"

static void member_free(void *member) {
    g_string_free(member, true);
}

static char unescape(char letter) {
    switch (letter) {
    case '0':
        return '\0';
    case 'n':
        return '\n';
    case 'r':
        return '\r';
    default:
        return letter;
    }
}

/* Starts after the opening quote, and returns what follows the closing one. */
static const char *read_member(const char *next, GString *member) {
    while (*next != '\0') {
        if (*next == '\'' && *++next != '\'')
            break;
        bool is_escaped = next[0] == '\\' && next[1] != '\0';
        g_string_append_c(member, is_escaped ? unescape(next[1]) : next[0]);
        next += is_escaped ? 2 : 1;
    }
    return next;
}

GPtrArray *members_parse(const char *declaration, bool is_binary, bool *are_exact) {
    *are_exact = strchr(declaration, '?') == NULL &&
                 (is_binary ? g_str_is_ascii(declaration) : g_utf8_validate(declaration, -1, NULL));
    GPtrArray *members = g_ptr_array_new_with_free_func(member_free);
    for (const char *quote = strchr(declaration, '\''); quote != NULL;) {
        bool is_hexadecimal = quote > declaration && quote[-1] == 'x';
        *are_exact &= !is_hexadecimal;
        GString *member = g_string_new(NULL);
        g_ptr_array_add(members, member);
        quote = strchr(read_member(quote + 1, member), '\'');
    }
    return members;
}
