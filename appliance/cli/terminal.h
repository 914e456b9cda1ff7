/* A terminal that is taken over for a full-screen view, and given back as it was. */
#pragma once

#include "proto/error.h"

#include <signal.h>
#include <stdint.h>
#include <termios.h>

typedef struct {
    struct termios original;
    sigset_t original_mask;
    int signal_fd; /* Signals wait here, so none can end the program with the screen taken. */
} Terminal;

typedef enum {
    TERMINAL_TIME_UP,
    TERMINAL_REDRAW,
    TERMINAL_QUIT,
    TERMINAL_UP,
    TERMINAL_DOWN,
    TERMINAL_PAGE_UP,
    TERMINAL_PAGE_DOWN,
} TerminalEvent;

/* Whether standard input and output are a terminal that can move its cursor. */
bool terminal_is_usable(void);
bool terminal_take(Terminal *terminal, GError **error);
void terminal_give_back(Terminal *terminal);

void terminal_size(unsigned *columns, unsigned *rows);
void terminal_draw(const GPtrArray *lines);
/* The deadline is monotonic. */
TerminalEvent terminal_next_event(Terminal *terminal, int64_t deadline_us);
