/* The page at /, built into the program. Its policy lets nothing run but its own script, by hash. */
#include "appliance/coordinator/sight/sight.h"

#define EMBED(name, path)                                                                                    \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection");                 \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_markup, "appliance/coordinator/sight/page/page.html");
EMBED(page_style, "appliance/coordinator/sight/page/page.css");
EMBED(page_script, "appliance/coordinator/sight/page/page.js");

static void fill_element(GString *page, const char *tag, const char *content) {
    g_autofree char *empty = g_strdup_printf("<%s></%s>", tag, tag);
    g_autofree char *filled = g_strdup_printf("<%s>%s</%s>", tag, content, tag);
    g_string_replace(page, empty, filled, 1);
}

const char *sight_page(void) {
    static GString *page;
    if (page == NULL) {
        page = g_string_new(page_markup);
        fill_element(page, "style", page_style);
        fill_element(page, "script", page_script);
    }
    return page->str;
}

static char *sha256_in_base64(const char *text) {
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

const char *sight_page_policy(void) {
    static char *policy;
    if (policy == NULL) {
        g_autofree char *style = sha256_in_base64(page_style);
        g_autofree char *script = sha256_in_base64(page_script);
        policy = g_strdup_printf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; "
                                 "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
                                 "frame-ancestors 'none'; require-trusted-types-for 'script'",
                                 style, script);
    }
    return policy;
}
