#include "proto/byte_scan.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

static size_t scan_plain(Slice text, const ByteSet *set) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == set->bytes[0] || byte == set->bytes[1] || byte == set->bytes[2] ||
            byte == set->bytes[3] || byte < set->below || (set->has_high && byte >= 0x80))
            return i;
    }
    return text.size;
}

#ifdef __x86_64__
typedef uint8_t Bytes16 __attribute__((vector_size(16), aligned(1), may_alias));
typedef uint8_t Bytes32 __attribute__((vector_size(32), aligned(1), may_alias));

/* Sets the top bit of each byte that is in the set, for a vector of any width. */
#define MARK_MEMBERS(block, set)                                                                             \
    (((block) == (set)->bytes[0]) | ((block) == (set)->bytes[1]) | ((block) == (set)->bytes[2]) |            \
     ((block) == (set)->bytes[3]) | ((block) < (set)->below) | ((block) & (uint8_t)((set)->has_high << 7)))

/* Both take their last block from the end of the text, so it may overlap the one before. */
static inline size_t scan_sse2(Slice text, const ByteSet *set) {
    if (text.size < sizeof(Bytes16))
        return scan_plain(text, set);
    size_t last = text.size - sizeof(Bytes16);
    for (size_t next = 0; next < text.size; next += sizeof(Bytes16)) {
        size_t start = next < last ? next : last;
        Bytes16 block = *(const Bytes16 *)(text.data + start);
        unsigned members = (unsigned)_mm_movemask_epi8((__m128i)MARK_MEMBERS(block, set));
        if (members != 0)
            return start + (size_t)__builtin_ctz(members);
    }
    return text.size;
}

__attribute__((target("avx2"))) static size_t scan_avx2(Slice text, const ByteSet *set) {
    if (text.size < sizeof(Bytes32))
        return scan_sse2(text, set);
    size_t last = text.size - sizeof(Bytes32);
    for (size_t next = 0; next < text.size; next += sizeof(Bytes32)) {
        size_t start = next < last ? next : last;
        Bytes32 block = *(const Bytes32 *)(text.data + start);
        unsigned members = (unsigned)_mm256_movemask_epi8((__m256i)MARK_MEMBERS(block, set));
        if (members != 0)
            return start + (size_t)__builtin_ctz(members);
    }
    return text.size;
}
#endif

ByteScanner byte_scanner_for(CpuLevel level) {
#ifdef __x86_64__
    if (level != CPU_PLAIN)
        return level == CPU_AVX2 ? scan_avx2 : scan_sse2;
#endif
    (void)level;
    return scan_plain;
}

ByteScanner byte_scan = scan_plain;

__attribute__((constructor)) static void choose_scanner(void) {
    byte_scan = byte_scanner_for(cpu_level());
}
