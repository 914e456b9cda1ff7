/* Locks the data folder, creates the segment, starts the roles, and restarts each that dies or hangs. */
#include "appliance/supervisor/supervisor.h"

#include "appliance/runtime/appliance_id.h"
#include "appliance/runtime/data_dir.h"
#include "appliance/runtime/verdict.h"
#include "appliance/supervisor/listener.h"
#include "appliance/supervisor/peer_port.h"
#include "appliance/supervisor/restart_policy.h"
#include "appliance/supervisor/service_manager.h"
#include "shm/segment.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STOP_GRACE_MS = 7000
};

typedef struct {
    pid_t pid; /* 0 while it is down. */
    bool ran_before;
    int64_t start_due_ms;
    RoleHistory history;
} Child;

typedef struct {
    Segment segment;
    ServiceManager manager;
    Child children[ROLE_COUNT];
    int wake_fds[ROLE_COUNT];
    int settings_fd;
    int signal_fd;
    int verdict_fd;
    int64_t next_watch_ms;
    int64_t kill_due_ms; /* 0 until the appliance is stopping. */
    bool has_verdict;
    GError *failure;
} Supervisor;

static int64_t now_ms(void) {
    return g_get_monotonic_time() / 1000;
}

G_NORETURN static void become_role(Role role, const char *settings_fd, pid_t supervisor_pid) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != supervisor_pid)
        _exit(EXIT_FAILURE);
    /* A terminal signals the whole group, but only the supervisor should act on it. */
    signal(SIGINT, SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    /* Through /proc, so that an upgrade on disk cannot mix two versions in one appliance. */
    execl("/proc/self/exe", "ringfeed", "role", role_name(role), settings_fd, NULL);
    _exit(EXIT_FAILURE);
}

static void start_child(Supervisor *supervisor, Role role) {
    Child *child = &supervisor->children[role];
    g_autofree char *settings_fd = g_strdup_printf("%d", supervisor->settings_fd);
    pid_t supervisor_pid = getpid();
    role_started(&child->history, now_ms());
    pid_t pid = fork();
    if (pid == 0)
        become_role(role, settings_fd, supervisor_pid);
    if (pid < 0) {
        g_warning("could not start the %s: %s", role_name(role), g_strerror(errno));
        child->start_due_ms = role_died(&child->history, now_ms());
        return;
    }
    RoleLedger *ledger = &supervisor->segment.ledger->roles[role];
    ledger_set(&ledger->pid, (uint64_t)pid);
    ledger_add(&ledger->restarts, child->ran_before);
    child->pid = pid;
    child->ran_before = true;
}

static void log_death(Role role, pid_t pid, int status) {
    if (WIFSIGNALED(status))
        g_warning("the %s (pid %d) was ended by signal %d; restarting it", role_name(role), pid,
                  WTERMSIG(status));
    else
        g_warning("the %s (pid %d) exited with status %d; restarting it", role_name(role), pid,
                  WEXITSTATUS(status));
}

static void reap_child(Supervisor *supervisor, Role role) {
    Child *child = &supervisor->children[role];
    int status = 0;
    if (child->pid == 0 || waitpid(child->pid, &status, WNOHANG) <= 0)
        return;
    if (supervisor->kill_due_ms == 0)
        log_death(role, child->pid, status);
    child->pid = 0;
    child->start_due_ms = role_died(&child->history, now_ms());
    ledger_set(&supervisor->segment.ledger->roles[role].pid, 0);
    segment_break_links(&supervisor->segment, role);
    for (Role survivor = 0; survivor < ROLE_COUNT; survivor++)
        eventfd_write(supervisor->wake_fds[survivor], 1);
}

static void signal_children(const Supervisor *supervisor, int signal_number) {
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (supervisor->children[role].pid != 0)
            kill(supervisor->children[role].pid, signal_number);
    }
}

static void begin_stop(Supervisor *supervisor) {
    if (supervisor->kill_due_ms != 0)
        return;
    supervisor->kill_due_ms = now_ms() + STOP_GRACE_MS;
    ledger_set(&supervisor->segment.ledger->is_stopping, true);
    service_manager_say_stopping(&supervisor->manager);
    signal_children(supervisor, SIGTERM);
}

static void kill_hung_children(Supervisor *supervisor) {
    for (Role role = 0; role < ROLE_COUNT; role++) {
        Child *child = &supervisor->children[role];
        uint64_t heartbeat = ledger_get(&supervisor->segment.ledger->roles[role].heartbeat);
        if (child->pid == 0 || !role_is_hung(&child->history, heartbeat))
            continue;
        g_warning("the %s (pid %d) has been silent for %d s; killing it", role_name(role), child->pid,
                  SILENCE_LIMIT_MS / 1000);
        child->history.silent_ms = 0;
        kill(child->pid, SIGKILL);
    }
}

static void read_orders(Supervisor *supervisor) {
    struct signalfd_siginfo received;
    while (read(supervisor->signal_fd, &received, sizeof received) == (ssize_t)sizeof received) {
        if (received.ssi_signo != SIGCHLD)
            begin_stop(supervisor);
    }
    int status = 0;
    g_autofree char *last_words = NULL;
    if (!verdict_receive(supervisor->verdict_fd, &status, &last_words) || supervisor->kill_due_ms != 0)
        return;
    supervisor->has_verdict = true;
    if (status != EXIT_SUCCESS)
        fail(&supervisor->failure, "%s", last_words);
    begin_stop(supervisor);
}

/* Starts what is due, and returns when the next thing will be. */
static int64_t tend_children(Supervisor *supervisor) {
    if (now_ms() >= supervisor->next_watch_ms) {
        supervisor->next_watch_ms = now_ms() + WATCH_INTERVAL_MS;
        kill_hung_children(supervisor);
    }
    int64_t next_ms = supervisor->next_watch_ms;
    for (Role role = 0; role < ROLE_COUNT && supervisor->kill_due_ms == 0; role++) {
        const Child *child = &supervisor->children[role];
        if (child->pid == 0 && now_ms() >= child->start_due_ms)
            start_child(supervisor, role);
        if (child->pid == 0)
            next_ms = MIN(next_ms, child->start_due_ms);
    }
    if (supervisor->kill_due_ms != 0 && now_ms() >= supervisor->kill_due_ms)
        signal_children(supervisor, SIGKILL);
    return next_ms;
}

static bool has_stopped(const Supervisor *supervisor) {
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (supervisor->children[role].pid != 0)
            return false;
    }
    return supervisor->kill_due_ms != 0;
}

/* A role that keeps dying does not hold this up: the operator needs the others to see why. */
static bool is_ready(const Supervisor *supervisor) {
    for (Role role = 0; role < ROLE_COUNT; role++) {
        const RoleLedger *ledger = &supervisor->segment.ledger->roles[role];
        if (ledger_get(&ledger->heartbeat) == 0 && ledger_get(&ledger->restarts) == 0)
            return false;
    }
    return supervisor->kill_due_ms == 0;
}

static void supervise(Supervisor *supervisor) {
    while (!has_stopped(supervisor)) {
        int64_t next_ms = tend_children(supervisor);
        struct pollfd orders[] = {{.fd = supervisor->signal_fd, .events = POLLIN},
                                  {.fd = supervisor->verdict_fd, .events = POLLIN}};
        poll(orders, G_N_ELEMENTS(orders), (int)MAX(next_ms - now_ms(), 0));
        read_orders(supervisor);
        for (Role role = 0; role < ROLE_COUNT; role++)
            reap_child(supervisor, role);
        service_manager_tend(&supervisor->manager, is_ready(supervisor), now_ms());
    }
}

static int open_signals(void) {
    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGTERM);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGCHLD);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    /* Ignored, as a parent may have left it, it would reap the children before we can. */
    signal(SIGCHLD, SIG_DFL);
    return signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* Every changefeed has connections of its own, and a hundred of them outgrow the usual soft limit. */
static void raise_open_files_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool open_descriptors(Supervisor *supervisor, Pb__Settings *settings) {
    int verdict[2];
    if (socketpair(AF_UNIX, SOCK_DGRAM, 0, verdict) != 0)
        return false;
    supervisor->verdict_fd = verdict[0];
    settings->verdict_fd = verdict[1];
    for (Role role = 0; role < ROLE_COUNT; role++) {
        supervisor->wake_fds[role] = eventfd(0, EFD_NONBLOCK);
        if (supervisor->wake_fds[role] < 0)
            return false;
    }
    Pb__Settings inherited = *settings;
    inherited.segment_fd = supervisor->segment.fd;
    inherited.wake_fds = supervisor->wake_fds;
    inherited.n_wake_fds = ROLE_COUNT;
    g_auto(Buffer) packed = {0};
    message_pack(&inherited, &packed);
    supervisor->settings_fd = memfd_create("settings", 0);
    return supervisor->settings_fd >= 0 &&
           write(supervisor->settings_fd, packed.data, packed.size) == (ssize_t)packed.size;
}

static bool open_listeners(Pb__Settings *settings, const char *address, GError **error) {
    settings->network_listen_fd = address == NULL ? -1 : listener_open(address, error);
    if (address != NULL && settings->network_listen_fd < 0)
        return false;
    if (settings->cluster != NULL && !peer_port_open(settings->cluster, error))
        return false;
    settings->local_listen_fd = data_dir_listen(settings->data_dir, error);
    return settings->local_listen_fd >= 0;
}

static bool open_data_dir(Pb__Settings *settings, GError **error) {
    if (data_dir_lock(settings->data_dir, error) < 0)
        return false;
    if (settings->cluster == NULL)
        return true;
    settings->cluster->appliance_id = appliance_id_read(settings->data_dir, error);
    return settings->cluster->appliance_id != NULL;
}

static bool run(Pb__Settings *settings, const char *address, bool needs_verdict, GError **error) {
    Supervisor supervisor = {.signal_fd = open_signals()};
    raise_open_files_limit();
    service_manager_open(&supervisor.manager);
    if (!open_data_dir(settings, error) || !open_listeners(settings, address, error) ||
        !segment_create_sized(&supervisor.segment, settings->ring_bytes, true, error))
        return false;
    if (supervisor.signal_fd < 0 || !open_descriptors(&supervisor, settings))
        return fail(
            error,
            "could not prepare the roles' descriptors: %s\nhint: Raise the limit on open files (ulimit -n).",
            g_strerror(errno));
    if (!supervisor.segment.huge_pages)
        g_message(
            "no hugepages are free, so the rings are in normal pages; tuning/hugepages.sh reserves some");
    supervise(&supervisor);
    segment_close(&supervisor.segment);
    if (needs_verdict && !supervisor.has_verdict)
        return fail(error,
                    "it was stopped before it had finished\nhint: Run it again; it goes on from there.");
    if (supervisor.failure == NULL)
        return true;
    g_propagate_error(error, supervisor.failure);
    return false;
}

bool supervisor_run(Pb__Settings *settings, const char *address, GError **error) {
    return run(settings, address, false, error);
}

bool supervisor_run_to_end(Pb__Settings *settings, GError **error) {
    return run(settings, NULL, true, error);
}
