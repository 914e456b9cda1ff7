#include "appliance/cli/commands.h"
#include "appliance/runtime/log.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const Command commands[] = {
    {"check", command_check, "Look for what would stop a migration"},
    {"run", command_run, "Replicate a source to a sink, in the foreground"},
    {"serve", command_serve, "Run the appliance as a service, for many changefeeds"},
    {"changefeed", command_changefeed, "Add, change and remove the service's changefeeds"},
    {"shard-lock", command_shard_lock, "List and force the locks in which shard DDL waits"},
    {"capture", command_capture, "List and drain the appliances of a cluster"},
    {"status", command_status, "Show what a running appliance is doing"},
    {"diagnose", command_diagnose, "Say why a changefeed lags"},
    {"top", command_top, "Show the pipeline live"},
    {"verify", command_verify, "Compare the target with the source, and repair it"},
    {"cutover", command_cutover, "Make the target ready to take over from the source"},
    {"redo", command_redo, "Make the target consistent from the redo log, after a disaster"},
    {"role", command_role, NULL},
    {0},
};

static void print_help(FILE *out) {
    fputs("ringfeed follows MySQL or MariaDB and applies every change to another server, exactly once.\n\n"
          "Usage: ringfeed COMMAND [OPTION...]\n\n",
          out);
    commands_print(commands, out);
    fputs(
        "\nExamples:\n"
        "  ringfeed run --source mysql://feed:secret@db1:3306/ --sink-uri mysql://feed:secret@db2:3306/\n"
        "  ringfeed status\n\n"
        "`ringfeed COMMAND --help` lists a command's options, and `ringfeed --version` gives the version.\n",
        out);
}

static bool dispatch(int argc, char **argv, GError **error) {
    if (g_str_equal(argv[0], "--version")) {
        puts("ringfeed " RINGFEED_VERSION);
        return true;
    }
    if (commands_asks_for_help(argv[0])) {
        print_help(stdout);
        return true;
    }
    const Command *command = commands_find(commands, argv[0]);
    if (command != NULL)
        return command->run(argc, argv, error);
    return fail(error, "there is no command \"%.*s\"\nhint: See `ringfeed --help`.",
                (int)strcspn(argv[0], "=:"), argv[0]);
}

/* A closed one would be taken by the next file, and output would land in that. */
static bool fill_standard_descriptors(void) {
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return false;
    }
    return true;
}

int main(int argc, char **argv) {
    if (!fill_standard_descriptors())
        return EXIT_FAILURE;
    setlocale(LC_CTYPE, "C.UTF-8"); /* Names and messages are UTF-8 throughout. */
    signal(SIGPIPE, SIG_IGN);
    if (argc < 2) {
        print_help(stderr);
        return EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    if (dispatch(argc - 1, argv + 1, &error))
        return EXIT_SUCCESS;
    fprintf(stderr, "ringfeed: %s\n", log_make_printable(error->message));
    return EXIT_FAILURE;
}
