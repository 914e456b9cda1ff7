/* Which vector instructions this processor has. One binary serves all, so they are chosen at run time. */
#pragma once

typedef enum {
    CPU_PLAIN,
    CPU_SSE2,
    CPU_AVX2,
} CpuLevel;

static inline CpuLevel cpu_level(void) {
#ifdef __x86_64__
    __builtin_cpu_init(); /* Constructors call this, and may run before the compiler's own. */
    return __builtin_cpu_supports("avx2") ? CPU_AVX2 : CPU_SSE2;
#else
    return CPU_PLAIN;
#endif
}
