/* The only C++ in ringfeed: toml++ parses, and its tree is copied into ours. */
#include "appliance/config/tree.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

namespace {

constexpr unsigned KEY_PARTS_MAX = 100;

bool opens_long_string(std::string_view text) {
    return text.substr(0, 3) == "\"\"\"" || text.substr(0, 3) == "'''";
}

/* Its last quote is the last of a run, since up to two more may stand before the closing three. */
size_t long_string_size(std::string_view text) {
    std::string_view mark = text.substr(0, 3);
    size_t end = mark.size();
    while (end < text.size() && text.substr(end, mark.size()) != mark)
        end += mark[0] == '"' && text[end] == '\\' ? 2 : 1;
    return std::min(text.find_first_not_of(mark[0], end), text.size());
}

/* toml++ limits nested values but not dotted keys, and recurses once for each part of one. */
bool check_dotted_keys(const TreeSource *source, std::string_view text, GError **error) {
    unsigned line = 1;
    unsigned dots = 0;
    char closer = '\0';
    for (size_t i = 0; i < text.size(); i++) {
        char c = text[i];
        if (c == '\n') {
            line++;
            dots = 0;
            closer = '\0';
        } else if (closer == '"' && c == '\\' && text.substr(i + 1, 1) != "\n") {
            i++;
        } else if (closer != '\0') {
            closer = c == closer ? '\0' : closer;
        } else if (opens_long_string(text.substr(i))) {
            std::string_view string = text.substr(i, long_string_size(text.substr(i)));
            line += static_cast<unsigned>(std::count(string.begin(), string.end(), '\n'));
            i += string.size() - 1;
        } else if (c == '"' || c == '\'' || c == '#') {
            closer = c == '#' ? '\n' : c;
        } else if (c == ',' || c == '=') {
            dots = 0;
        } else if (c == '.' && ++dots > KEY_PARTS_MAX) {
            return tree_fail(source, line, error, "a key has too many parts\nhint: Remove it.");
        }
    }
    return true;
}

Node *convert(TreeSource *source, const toml::node &from, unsigned depth, GError **error);

bool add_members(TreeSource *source, Node *parent, const toml::table &table, unsigned depth, GError **error) {
    for (const auto &[key, value] : table) {
        Node *child = convert(source, value, depth + 1, error);
        if (child == nullptr || !node_add(source, parent, key.data(), key.length(), child, error))
            return false;
    }
    /* toml++ sorts by key, but messages should come in the file's order. */
    Node **children = reinterpret_cast<Node **>(parent->children->pdata);
    std::stable_sort(children, children + parent->children->len,
                     [](const Node *a, const Node *b) { return a->line < b->line; });
    return true;
}

bool add_items(TreeSource *source, Node *parent, const toml::array &array, unsigned depth, GError **error) {
    for (const toml::node &item : array) {
        Node *child = convert(source, item, depth + 1, error);
        if (child == nullptr || !node_add(source, parent, nullptr, 0, child, error))
            return false;
    }
    return true;
}

std::pair<NodeKind, std::string> kind_and_text(const toml::node &from) {
    if (from.is_table() || from.is_array())
        return {from.is_table() ? NODE_TABLE : NODE_LIST, ""};
    if (from.is_string())
        return {NODE_TEXT, from.as_string()->get()};
    if (from.is_boolean())
        return {NODE_BOOL, from.as_boolean()->get() ? "true" : "false"};
    if (from.is_integer())
        return {NODE_INTEGER, std::to_string(from.as_integer()->get())};
    std::ostringstream text;
    text << toml::toml_formatter(from);
    return {NODE_OTHER, text.str()};
}

Node *convert(TreeSource *source, const toml::node &from, unsigned depth, GError **error) {
    auto [kind, text] = kind_and_text(from);
    g_autoptr(Node) node =
        node_new(source, kind, from.source().begin.line, depth, text.data(), text.size(), error);
    if (node == nullptr || (from.is_table() && !add_members(source, node, *from.as_table(), depth, error)) ||
        (from.is_array() && !add_items(source, node, *from.as_array(), depth, error)))
        return nullptr;
    return static_cast<Node *>(g_steal_pointer(&node));
}

} // namespace

Node *tree_from_toml(TreeSource *source, const char *text, size_t size, GError **error) {
    if (!check_dotted_keys(source, {text, size}, error))
        return nullptr;
    try {
        return convert(source, toml::parse(std::string_view(text, size)), 0, error);
    } catch (const toml::parse_error &cause) {
        std::string description(cause.description());
        std::replace_if(
            description.begin(), description.end(), [](char c) { return g_ascii_iscntrl(c); }, ' ');
        g_autofree char *valid = g_utf8_make_valid(description.c_str(), -1);
        tree_fail(source, cause.source().begin.line, error,
                  "this is not valid TOML: %s\nhint: Put text in quotes, as in memory-quota = \"256MiB\"; "
                  "between single ones a backslash is an ordinary character.",
                  valid);
        return nullptr;
    }
}
