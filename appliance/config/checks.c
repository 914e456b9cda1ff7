#include "appliance/config/checks.h"

#include "appliance/rules/event_names.h"
#include "appliance/rules/spelling.h"
#include "proto/matcher.h"

bool check_table_rule(const char *text, GError **error) {
    g_autoptr(Matcher) matcher = matcher_new_tables((char *[]){(char *)text}, 1, true, error);
    return matcher != NULL;
}

bool check_column_rule(const char *text, GError **error) {
    g_autoptr(Matcher) matcher = matcher_new_columns((char *[]){(char *)text}, 1, error);
    return matcher != NULL;
}

bool check_event_name(const char *text, GError **error) {
    g_autofree char *quoted = spelling_quote(text);
    return event_names_parse(text) != 0 || fail(error, "no event is called %s\nhint: Did you mean \"%s\"?",
                                                quoted, spelling_nearest(text, event_names_list()));
}

bool check_choice(const char *text, const char *const *choices, GError **error) {
    for (const char *const *choice = choices; *choice != NULL; choice++) {
        if (g_ascii_strcasecmp(text, *choice) == 0)
            return true;
    }
    g_autofree char *quoted = spelling_quote(text);
    g_autofree char *list = g_strjoinv(", ", (char **)choices);
    return fail(error, "%s is not one of %s\nhint: Did you mean \"%s\"?", quoted, list,
                spelling_nearest(text, choices));
}
