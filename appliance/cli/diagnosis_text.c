#include "appliance/cli/diagnosis_text.h"

#include "appliance/cli/api_client.h"
#include "appliance/cli/terminal_text.h"

void diagnosis_add_lines(GPtrArray *lines, const json_t *diagnosis, unsigned width) {
    const json_t *evidence = json_object_get(diagnosis, "evidence");
    terminal_wrap(lines, "  ", json_text_at(diagnosis, "summary"), width);
    for (size_t i = 0; i < json_array_size(evidence); i++) {
        const char *fact = json_string_value(json_array_get(evidence, i));
        terminal_wrap(lines, "  - ", fact == NULL ? "" : fact, width);
    }
    if (!g_str_equal(json_text_at(diagnosis, "verdict"), "healthy"))
        terminal_wrap(lines, "  Next: ", json_text_at(diagnosis, "next_step"), width);
}
