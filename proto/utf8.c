#include "proto/utf8.h"

#include <glib.h>

enum {
    BLOCK_SIZE = 32,
    LOOK_BACK = 3, /* A byte is right or wrong by the three before it alone. */
};

static bool check_plain(Slice text) {
    const char *next = (const char *)text.data;
    const char *end = next + text.size;
    while (next != end && !g_utf8_validate_len(next, (gsize)(end - next), &next)) {
        if (*next != '\0') /* GLib stops at a NUL too. */
            return false;
        next++;
    }
    return true;
}

/* It has no branches and a fixed length, so the compiler makes it one pass of the caller's vectors. */
__attribute__((always_inline)) static inline bool block_is_valid(const uint8_t *block) {
    uint8_t faults = 0;
    for (ptrdiff_t i = 0; i < BLOCK_SIZE; i++) {
        uint8_t byte = block[i];
        uint8_t previous = block[i - 1];
        uint8_t must_continue = (previous >= 0xc0) | (block[i - 2] >= 0xe0) | (block[i - 3] >= 0xf0);
        uint8_t continues = (byte & 0xc0) == 0x80;
        uint8_t is_overlong = ((byte & 0xfe) == 0xc0) | ((previous == 0xe0) & (byte < 0xa0)) |
                              ((previous == 0xf0) & (byte < 0x90));
        uint8_t is_surrogate = (previous == 0xed) & (byte >= 0xa0);
        uint8_t is_too_high = (byte > 0xf4) | ((previous == 0xf4) & (byte >= 0x90));
        faults |= (must_continue ^ continues) | is_overlong | is_surrogate | is_too_high;
    }
    return faults == 0;
}

/* The first and the last block are padded with NULs, which also shows up a character that is cut short. */
__attribute__((always_inline)) static inline bool check_blocks(Slice text) {
    for (size_t start = 0; start <= text.size && text.size > 0; start += BLOCK_SIZE) {
        const uint8_t *block = text.data + start;
        uint8_t padded[LOOK_BACK + BLOCK_SIZE];
        if (start == 0 || text.size - start < BLOCK_SIZE) {
            size_t back = MIN(start, LOOK_BACK);
            memset(padded, 0, sizeof padded);
            memcpy(padded + LOOK_BACK - back, block - back, back + MIN(text.size - start, BLOCK_SIZE));
            block = padded + LOOK_BACK;
        }
        if (!block_is_valid(block))
            return false;
    }
    return true;
}

static bool check_sse2(Slice text) {
    return check_blocks(text);
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static bool check_avx2(Slice text) {
    return check_blocks(text);
}
#endif

Utf8Checker utf8_checker_for(CpuLevel level) {
#ifdef __x86_64__
    if (level == CPU_AVX2)
        return check_avx2;
#endif
    return level == CPU_PLAIN ? check_plain : check_sse2;
}

Utf8Checker utf8_is_valid = check_plain;

__attribute__((constructor)) static void choose_checker(void) {
    utf8_is_valid = utf8_checker_for(cpu_level());
}
