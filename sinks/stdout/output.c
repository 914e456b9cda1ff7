#include "sinks/stdout/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    NOTE_FORMAT = 1,
    TAIL_BLOCK_BYTES = 64 << 10,
};

/* Mapped from the data folder, so that it outlives the process and costs no system call. */
typedef struct {
    uint8_t format;
    uint8_t may_be_in_mid_line;
    uint8_t unused[6];
    uint64_t device; /* Which output it is about. */
    uint64_t inode;
} LineNote;

static struct {
    GMutex lock;
    volatile LineNote *note;
    GHashTable *newest_tickets; /* By changefeed. */
    bool is_file;
    bool is_pipe;
} output;

static bool fail_output(int cause, GError **error) {
    if (cause == EPIPE || cause == ECONNRESET)
        return fail(error,
                    "the reader of standard output has gone\nhint: Start again with a reader. What the "
                    "last one left unread is not printed again, unless the checkpoint is before it.");
    if (cause == ENOSPC || cause == EDQUOT)
        return fail_as(error, RF_ERROR_PASSING,
                       "could not write to standard output: %s\nhint: Free some space where it goes.",
                       g_strerror(cause));
    return fail(error, "could not write to standard output: %s\nhint: Send it to a pipe or a writable file.",
                g_strerror(cause));
}

/* On false, errno says why. */
static bool write_all(Slice bytes) {
    while (bytes.size > 0) {
        ssize_t written = write(STDOUT_FILENO, bytes.data, bytes.size);
        if (written >= 0)
            wire_skip(&bytes, (size_t)written);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return false;
    }
    return true;
}

/* Where the file's last whole line ends, or -1 if it cannot be read. */
static off_t find_last_line_end(void) {
    int file = open("/proc/self/fd/1", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return -1;
    g_autofree char *block = g_malloc(TAIL_BLOCK_BYTES);
    const char *newline = NULL;
    off_t start = lseek(file, 0, SEEK_END);
    while (start > 0 && newline == NULL) {
        ssize_t size = MIN(start, TAIL_BLOCK_BYTES);
        start -= size;
        if (pread(file, block, (size_t)size, start) == size)
            newline = memrchr(block, '\n', (size_t)size);
        else
            start = -1;
    }
    close(file);
    return newline == NULL ? start : start + (newline - block) + 1;
}

static bool take_back_piece(void) {
    off_t end = output.is_file ? find_last_line_end() : -1;
    return end >= 0 && ftruncate(STDOUT_FILENO, end) == 0 && lseek(STDOUT_FILENO, end, SEEK_SET) == end;
}

static bool mend_line(void) {
    if (output.note->may_be_in_mid_line && !take_back_piece() && !write_all(slice_of_text("\n")))
        return false;
    output.note->may_be_in_mid_line = false;
    return true;
}

static bool map_note(const char *data_dir, GError **error) {
    g_autofree char *path = g_build_filename(data_dir, "stdout.line", NULL);
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    int cause = file < 0 ? errno : posix_fallocate(file, 0, sizeof(LineNote));
    LineNote *note =
        cause != 0 ? MAP_FAILED : mmap(NULL, sizeof *note, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (note == MAP_FAILED && cause == 0)
        cause = errno;
    if (file >= 0)
        close(file);
    if (note == MAP_FAILED)
        return fail(error,
                    "could not open %s: %s\nhint: Give the data folder room, and let this user write there.",
                    path, g_strerror(cause));
    if (note->format > NOTE_FORMAT) {
        munmap(note, sizeof *note);
        return fail(error, "%s has a newer format than %d\nhint: Run the newer ringfeed that wrote it.", path,
                    NOTE_FORMAT);
    }
    output.note = note;
    return true;
}

static bool set_up(const char *data_dir, GError **error) {
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0)
        return fail_output(errno, error);
    if (!map_note(data_dir, error))
        return false;
    if (output.note->device != status.st_dev || output.note->inode != status.st_ino)
        *output.note = (LineNote){.format = NOTE_FORMAT, .device = status.st_dev, .inode = status.st_ino};
    output.is_file = S_ISREG(status.st_mode);
    output.is_pipe = S_ISFIFO(status.st_mode);
    output.newest_tickets = g_hash_table_new(g_str_hash, g_str_equal);
    /* A last line that another program left open is not ours to take back. */
    bool has_open_line = output.is_file && find_last_line_end() >= 0 && find_last_line_end() < status.st_size;
    return !has_open_line || output.note->may_be_in_mid_line || write_all(slice_of_text("\n")) ||
           fail_output(errno, error);
}

bool output_open(const char *data_dir, const char *changefeed_id, OutputTicket *ticket, GError **error) {
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&output.lock);
    if (output.note == NULL && !set_up(data_dir, error))
        return false;
    ticket->newest = g_hash_table_lookup(output.newest_tickets, changefeed_id);
    if (ticket->newest == NULL) {
        ticket->newest = g_new0(unsigned, 1);
        g_hash_table_insert(output.newest_tickets, g_strdup(changefeed_id), ticket->newest);
    }
    ticket->number = ++*ticket->newest;
    return mend_line() || fail_output(errno, error);
}

/* For a pipe, as many lines as it takes in one piece, or else one line. */
static size_t next_write_size(Slice lines) {
    if (!output.is_pipe || lines.size <= PIPE_BUF)
        return lines.size;
    const uint8_t *newline = memrchr(lines.data, '\n', PIPE_BUF);
    if (newline == NULL)
        newline = memchr(lines.data, '\n', lines.size);
    return (size_t)(newline - lines.data) + 1;
}

static bool write_lines(Slice lines) {
    for (Slice part; lines.size > 0 && wire_take(&lines, next_write_size(lines), &part);) {
        output.note->may_be_in_mid_line = !output.is_pipe || part.size > PIPE_BUF;
        if (!write_all(part))
            return false;
        output.note->may_be_in_mid_line = false;
    }
    return true;
}

bool output_write(const OutputTicket *ticket, Slice lines, GError **error) {
    if (lines.size == 0)
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&output.lock);
    if (ticket->number != *ticket->newest)
        return fail_as(error, RF_ERROR_PASSING, "the changefeed has started again");
    if (mend_line() && write_lines(lines))
        return true;
    int cause = errno;
    if (output.note->may_be_in_mid_line && take_back_piece())
        output.note->may_be_in_mid_line = false;
    return fail_output(cause, error);
}

bool output_sync(GError **error) {
    return !output.is_file || fdatasync(STDOUT_FILENO) == 0 || fail_output(errno, error);
}

bool output_check(GError **error) {
    struct pollfd state = {.fd = STDOUT_FILENO};
    bool has_gone = poll(&state, 1, 0) > 0 && (state.revents & (POLLERR | POLLHUP)) != 0;
    return !has_gone || fail_output(EPIPE, error);
}
