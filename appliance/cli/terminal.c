#include "appliance/cli/terminal.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* The alternate screen, without a cursor and without wrapping. */
#define ENTER_SCREEN "\033[?1049h\033[?25l\033[?7l"
#define LEAVE_SCREEN "\033[?7h\033[?25h\033[?1049l"

enum {
    DEFAULT_COLUMNS = 80,
    DEFAULT_ROWS = 24,
    SEQUENCE_WAIT_MS = 50,
};

bool terminal_is_usable(void) {
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
}

static void put(const char *text) {
    fputs(text, stdout);
    fflush(stdout);
}

static void enter(const Terminal *terminal) {
    struct termios keys = terminal->original;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    put(ENTER_SCREEN);
}

static void leave(const Terminal *terminal) {
    put(LEAVE_SCREEN);
    tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->original);
}

bool terminal_take(Terminal *terminal, GError **error) {
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
        sigaddset(&signals, caught[i]);
    if (tcgetattr(STDIN_FILENO, &terminal->original) != 0 ||
        (terminal->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC)) < 0)
        return fail(error, "could not set up the terminal: %s\nhint: Use --once.", g_strerror(errno));
    sigprocmask(SIG_BLOCK, &signals, &terminal->original_mask);
    enter(terminal);
    return true;
}

void terminal_give_back(Terminal *terminal) {
    leave(terminal);
    close(terminal->signal_fd);
    sigprocmask(SIG_SETMASK, &terminal->original_mask, NULL);
}

void terminal_size(unsigned *columns, unsigned *rows) {
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    *columns = size.ws_col == 0 ? DEFAULT_COLUMNS : size.ws_col;
    *rows = size.ws_row == 0 ? DEFAULT_ROWS : size.ws_row;
}

/* In one write, so that it does not flicker. */
void terminal_draw(const GPtrArray *lines) {
    g_autoptr(GString) frame = g_string_new(NULL);
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(frame, "\033[%u;1H\033[2K%s", i + 1, (const char *)lines->pdata[i]);
    put(frame->str);
}

static TerminalEvent read_signal(const Terminal *terminal) {
    struct signalfd_siginfo caught;
    if (read(terminal->signal_fd, &caught, sizeof caught) != sizeof caught)
        return TERMINAL_QUIT;
    if (caught.ssi_signo == SIGTSTP) {
        leave(terminal);
        raise(SIGSTOP);
        enter(terminal);
    }
    return caught.ssi_signo == SIGTSTP || caught.ssi_signo == SIGWINCH ? TERMINAL_REDRAW : TERMINAL_QUIT;
}

/* The byte that tells which key an escape sequence stands for, or 0. */
static char read_sequence(void) {
    struct pollfd keys = {.fd = STDIN_FILENO, .events = POLLIN};
    char byte = 0;
    do {
        if (poll(&keys, 1, SEQUENCE_WAIT_MS) <= 0 || read(STDIN_FILENO, &byte, 1) != 1)
            return 0;
    } while (byte == '[' || byte == 'O');
    return byte;
}

static TerminalEvent read_key(void) {
    char key = 0;
    if (read(STDIN_FILENO, &key, 1) != 1 || key == 'q' || key == 'Q')
        return TERMINAL_QUIT;
    int sequence = key == '\033' ? read_sequence() : 0;
    if (key == 'k' || sequence == 'A')
        return TERMINAL_UP;
    if (key == 'j' || sequence == 'B')
        return TERMINAL_DOWN;
    if (sequence == '5')
        return TERMINAL_PAGE_UP;
    return sequence == '6' ? TERMINAL_PAGE_DOWN : TERMINAL_REDRAW;
}

TerminalEvent terminal_next_event(Terminal *terminal, int64_t deadline_us) {
    struct pollfd watched[] = {{.fd = terminal->signal_fd, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    int64_t wait_ms = CLAMP((deadline_us - g_get_monotonic_time()) / 1000, 0, INT_MAX);
    if (poll(watched, G_N_ELEMENTS(watched), (int)wait_ms) <= 0)
        return TERMINAL_TIME_UP;
    return watched[0].revents != 0 ? read_signal(terminal) : read_key();
}
