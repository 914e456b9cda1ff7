/* Finds the first byte out of a small set, which is the inner loop of all escaping. */
#pragma once

#include "proto/cpu.h"
#include "proto/wire.h"

typedef struct {
    uint8_t bytes[4]; /* All four count, so a smaller set repeats one. */
    uint8_t below;    /* Every lower byte belongs too. */
    bool has_high;    /* So does every byte from 0x80 on. */
} ByteSet;

typedef size_t (*ByteScanner)(Slice text, const ByteSet *set);

/* The index of the first byte that is in the set, or text.size. It reads nothing outside `text`. */
extern ByteScanner byte_scan;

/* The variant for a level up to cpu_level(). */
ByteScanner byte_scanner_for(CpuLevel level);
