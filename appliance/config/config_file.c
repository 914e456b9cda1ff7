/* From a file's bytes to its tree: the encoding, the format, and the rules that it imports. */
#include "appliance/config/config_file.h"

#include "appliance/config/from_tree.h"
#include "appliance/rules/spelling.h"

#include <errno.h>
#include <stdio.h>

/* It may be a pipe, so its size is known only by reading. */
static bool read_bytes(const char *path, Buffer *out, GError **error) {
    g_autofree char *quoted = spelling_quote(path);
    FILE *file = fopen(path, "rbe");
    if (file != NULL)
        out->size = fread(buffer_reserve(out, TREE_BYTES_MAX + 1), 1, TREE_BYTES_MAX + 1, file);
    int cause = file == NULL || ferror(file) ? errno : 0;
    if (file != NULL)
        fclose(file);
    if (cause != 0)
        return fail(error, "could not read %s: %s\nhint: Give a file that this user may read.", quoted,
                    g_strerror(cause));
    return out->size <= TREE_BYTES_MAX ||
           fail(error, "%s is larger than 1 MiB\nhint: Use wildcards in place of long lists.", quoted);
}

static bool starts_with(Slice bytes, const char *mark) {
    return bytes.size >= strlen(mark) && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

static unsigned line_of(const char *text, const char *place) {
    unsigned line = 1;
    for (const char *next = text; next < place; next++)
        line += *next == '\n';
    return line;
}

/* A new UTF-8 string without a byte order mark. */
static char *decode(const TreeSource *source, Slice bytes, GError **error) {
    g_autofree char *converted = NULL;
    if (starts_with(bytes, "\xFF\xFE") || starts_with(bytes, "\xFE\xFF")) {
        gsize size = 0;
        converted =
            g_convert((const char *)bytes.data, (gssize)bytes.size, "UTF-8", "UTF-16", NULL, &size, NULL);
        bytes = converted == NULL ? bytes : slice_of(converted, size);
    }
    if (starts_with(bytes, "\xEF\xBB\xBF"))
        wire_skip(&bytes, 3);
    const char *text = bytes.size == 0 ? "" : (const char *)bytes.data;
    const char *end = NULL;
    if (g_utf8_validate_len(text, bytes.size, &end))
        return g_strndup(text, bytes.size);
    tree_fail(source, line_of(text, end), error, "this is not UTF-8 text\nhint: Save the file as UTF-8.");
    return NULL;
}

static ConfigFormat format_of(const char *path, const char *text) {
    g_autofree char *name = g_ascii_strdown(path, -1);
    if (g_str_has_suffix(name, ".toml"))
        return CONFIG_TOML;
    if (g_str_has_suffix(name, ".yaml") || g_str_has_suffix(name, ".yml"))
        return CONFIG_YAML;
    bool starts_as_yaml =
        g_regex_match_simple("\\A(\\s|#.*+)*+(---|%YAML|\\{|[\"']?[\\w-]+[\"']? *:)", text, 0, 0);
    return starts_as_yaml ? CONFIG_YAML : CONFIG_TOML;
}

static Node *parse(TreeSource *source, const char *text, ConfigFormat format, GError **error) {
    return format == CONFIG_TOML ? tree_from_toml(source, text, strlen(text), error)
                                 : tree_from_yaml(source, text, strlen(text), error);
}

/* Text that is pasted from a web page has these, and they look like any other space. */
static void point_at_no_break_space(const char *text, GError **error) {
    const char *space = strstr(text, "\u00a0");
    if (space == NULL || error == NULL)
        return;
    g_autofree char *message = (*error)->message;
    (*error)->message = g_strdup_printf("%s Line %u has a no-break space, which is not taken for a space.",
                                        message, line_of(text, space));
}

static char *read_text_file(const char *path, GError **error) {
    g_auto(Buffer) bytes = {0};
    return read_bytes(path, &bytes, error) ? decode(&(TreeSource){.name = path}, buffer_slice(&bytes), error)
                                           : NULL;
}

Node *config_file_read_yaml(TreeSource *source, GError **error) {
    g_autofree char *text = read_text_file(source->name, error);
    Node *root = text == NULL ? NULL : parse(source, text, CONFIG_YAML, error);
    if (text != NULL && root == NULL)
        point_at_no_break_space(text, error);
    return root;
}

/* Adds the lines of the file that the rule `@file` names. A relative name starts beside the configuration. */
static bool import_rules(TreeSource *source, const Node *rule, Node *list, GError **error) {
    g_autofree char *name = g_strstrip(g_strdup(strchr(rule->text, '@') + 1));
    g_autofree char *folder = g_path_get_dirname(source->name);
    g_autofree char *path = g_path_is_absolute(name) ? g_strdup(name) : g_build_filename(folder, name, NULL);
    g_autoptr(GError) cause = NULL;
    g_autofree char *text = read_text_file(path, &cause);
    if (text == NULL)
        return tree_fail(source, rule->line, error, "%s", cause->message);
    g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", -1);
    guint count_before = list->children->len;
    for (char **line = lines; *line != NULL; line++) {
        g_strstrip(*line);
        if (**line == '\0' || **line == '#')
            continue;
        Node *imported = node_new(source, NODE_TEXT, rule->line, 0, *line, strlen(*line), error);
        if (imported == NULL || !node_add(source, list, NULL, 0, imported, error))
            return false;
    }
    /* A list that ended up empty would take every table. */
    return list->children->len > count_before ||
           tree_fail(source, rule->line, error,
                     "the imported file holds no rule\nhint: Put one on each line.");
}

static bool import_into(TreeSource *source, Node *list, GError **error) {
    g_autoptr(GPtrArray) rules = list->children;
    list->children = g_ptr_array_new_with_free_func((GDestroyNotify)node_free);
    for (guint i = 0; i < rules->len; i++) {
        const Node *rule = rules->pdata[i];
        if (rule->text[strspn(rule->text, " \t")] != '@')
            g_ptr_array_add(list->children, g_steal_pointer(&rules->pdata[i]));
        else if (!import_rules(source, rule, list, error))
            return false;
    }
    return true;
}

static bool expand_imports(TreeSource *source, Node *node, GError **error) {
    static const char *const lists_of_rules[] = {"rules", "matcher", "columns", NULL};
    if (node->kind == NODE_LIST && node->key != NULL && g_strv_contains(lists_of_rules, node->key))
        return import_into(source, node, error);
    for (guint i = 0; i < node->children->len; i++) {
        if (!expand_imports(source, node->children->pdata[i], error))
            return false;
    }
    return true;
}

Pb__Config *config_read_file(const char *path, GPtrArray *warnings, GError **error) {
    TreeSource source = {.name = path};
    g_autofree char *text = read_text_file(path, error);
    if (text == NULL)
        return NULL;
    g_autoptr(Node) root = parse(&source, text, format_of(path, text), error);
    Pb__Config *config = root != NULL && expand_imports(&source, root, error)
                             ? config_from_tree(&source, root, false, warnings, error)
                             : NULL;
    if (config == NULL)
        point_at_no_break_space(text, error);
    else if (root->children->len == 0 && warnings != NULL)
        g_ptr_array_add(warnings, g_strdup_printf("%s sets nothing, so every table is taken", path));
    return config;
}

Pb__Config *config_read_text(const char *name, Slice bytes, ConfigFormat format, GPtrArray *warnings,
                             GError **error) {
    TreeSource source = {.name = name};
    g_autofree char *text = decode(&source, bytes, error);
    g_autoptr(Node) root = text == NULL ? NULL : parse(&source, text, format, error);
    return root == NULL ? NULL : config_from_tree(&source, root, false, warnings, error);
}
