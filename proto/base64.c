#include "proto/base64.h"

#ifdef __x86_64__
#include <immintrin.h>

enum {
    BLOCK_BYTES = 24,
    HALF_BYTES = BLOCK_BYTES / 2,
    LOADED_BYTES = HALF_BYTES + sizeof(__m128i), /* The second half's load reads past the block. */
};

typedef uint32_t Words __attribute__((vector_size(32)));
typedef uint8_t Letters __attribute__((vector_size(32)));

/* Each three bytes become one big-endian word. */
__attribute__((target("avx2"))) static Words load_triples(const uint8_t *block) {
    const __m128i spread = _mm_setr_epi8(2, 1, 0, -1, 5, 4, 3, -1, 8, 7, 6, -1, 11, 10, 9, -1);
    __m256i halves = _mm256_loadu2_m128i((const __m128i *)(block + HALF_BYTES), (const __m128i *)block);
    return (Words)_mm256_shuffle_epi8(halves, _mm256_broadcastsi128_si256(spread));
}

/* Each comparison gives all ones where it holds, and so moves that range of digits to its letters. */
__attribute__((target("avx2"))) static Letters spell(Letters digits) {
    Letters letters = digits + 'A';
    letters += (Letters)(digits >= 26) & (uint8_t)('a' - 26 - 'A');
    letters += (Letters)(digits >= 52) & (uint8_t)('0' - 52 - ('a' - 26));
    letters += (Letters)(digits >= 62) & (uint8_t)('+' - 62 - ('0' - 52));
    letters += (Letters)(digits >= 63) & (uint8_t)('/' - 63 - ('+' - 62));
    return letters;
}

__attribute__((target("avx2"))) static void add_blocks(Buffer *out, Slice *bytes) {
    for (; bytes->size >= LOADED_BYTES; wire_skip(bytes, BLOCK_BYTES)) {
        Words triples = load_triples(bytes->data);
        Words digits = triples >> 18 | (triples >> 4 & 0x3f00) | (triples << 10 & 0x3f0000) |
                       (triples << 24 & 0x3f000000);
        Letters letters = spell((Letters)digits);
        buffer_add(out, &letters, sizeof letters);
    }
}
#endif

void base64_add_at_level(Buffer *out, Slice bytes, CpuLevel level) {
    size_t size_max = (bytes.size / 3 + 2) * 4;
    buffer_reserve(out, size_max);
#ifdef __x86_64__
    if (level == CPU_AVX2)
        add_blocks(out, &bytes);
#endif
    (void)level;
    int state = 0;
    int saved = 0;
    char *rest = (char *)out->data + out->size;
    size_t size = g_base64_encode_step(bytes.data, bytes.size, false, rest, &state, &saved);
    out->size += size + g_base64_encode_close(false, rest + size, &state, &saved);
}

void base64_add(Buffer *out, Slice bytes) {
    base64_add_at_level(out, bytes, cpu_level());
}
