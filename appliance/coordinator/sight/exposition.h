/* Prometheus's text format. Samples may be added in any order; each metric's come out together. Pure. */
#pragma once

#include "shm/ledger.h"

#include <glib.h>

typedef struct Exposition Exposition;

/* Adds samples that have the same labels. */
typedef struct {
    Exposition *exposition;
    const char *labels; /* `a="1",b="2"`, or "". */
} Series;

/* Without labels. */
Series exposition_new(void);
/* Frees the exposition and its series. The caller frees the text. */
char *exposition_finish(Series series);

/* With one more label, whose value may hold any bytes. */
Series series_with(Series series, const char *label, const char *value);

/* Names and help texts must be literals. */
void series_gauge(Series series, const char *name, double value, const char *help);
void series_counter(Series series, const char *name, double value, const char *help);
/* For a name from TiCDC whose suffix the format's conventions keep for another type. */
void series_untyped(Series series, const char *name, double value, const char *help);
void series_summary(Series series, const char *name, double sum, double count, const char *help);
/* In seconds. */
void series_histogram(Series series, const char *name, const LedgerHistogram *histogram, const char *help);
