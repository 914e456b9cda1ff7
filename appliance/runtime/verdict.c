#include "appliance/runtime/verdict.h"

#include <glib.h>
#include <sys/socket.h>

typedef struct {
    int status;
    char last_words[8192];
} Verdict;

void verdict_send(int fd, int status, const char *last_words) {
    Verdict verdict = {.status = status};
    g_strlcpy(verdict.last_words, last_words, sizeof verdict.last_words);
    /* It fails only when earlier verdicts fill the socket, and the first one counts. */
    send(fd, &verdict, sizeof verdict, MSG_DONTWAIT);
}

bool verdict_receive(int fd, int *status, char **last_words) {
    Verdict verdict;
    if (recv(fd, &verdict, sizeof verdict, MSG_DONTWAIT) != (ssize_t)sizeof verdict)
        return false;
    *status = verdict.status;
    *last_words = g_strndup(verdict.last_words, sizeof verdict.last_words);
    return true;
}
