#include "appliance/supervisor/pinning.h"

static bool read_cpu(const char *text, guint64 *cpu) {
    return g_ascii_string_to_unsigned(text, 10, 0, CPU_SETSIZE - 1, cpu, NULL);
}

/* "6" or "2-3" */
static bool add_range(cpu_set_t *cpus, const char *text) {
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    guint64 first = 0;
    guint64 last = 0;
    if (ends[0] == NULL || !read_cpu(ends[0], &first) || !read_cpu(ends[ends[1] != NULL], &last))
        return false;
    for (guint64 cpu = first; cpu <= last; cpu++)
        CPU_SET(cpu, cpus);
    return first <= last;
}

static cpu_set_t *cpus_of_role(Pinning *pinning, const char *name) {
    for (Role role = 0; role < ROLE_COUNT; role++) {
        if (g_str_equal(name, role_name(role)))
            return &pinning->cpus[role];
    }
    return NULL;
}

bool pinning_parse(Pinning *pinning, const char *text, GError **error) {
    *pinning = (Pinning){0};
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    cpu_set_t *cpus = NULL;
    for (char **item = items; *item != NULL; item++) {
        const char *range = g_strstrip(*item);
        char *equals = strchr(*item, '=');
        if (equals != NULL) {
            *equals = '\0';
            range = equals + 1;
            cpus = cpus_of_role(pinning, *item);
        }
        if (cpus == NULL)
            return fail(error,
                        "\"%s\" is no role\nhint: The roles are puller, store, broker, collector, memctl and "
                        "coordinator, as in puller=1,collector=2-3,6.",
                        *item);
        if (!add_range(cpus, range))
            return fail(error, "\"%s\" is no CPU and no range of CPUs\nhint: Write puller=1,collector=2-3,6.",
                        range);
    }
    return true;
}

/* Asks for all CPUs and sees which it gets: isolated ones are in no inherited mask, yet may be used. */
static bool find_usable_cpus(cpu_set_t *usable) {
    cpu_set_t before;
    memset(usable, 0xff, sizeof *usable);
    return sched_getaffinity(0, sizeof before, &before) == 0 &&
           sched_setaffinity(0, sizeof *usable, usable) == 0 &&
           sched_getaffinity(0, sizeof *usable, usable) == 0 &&
           sched_setaffinity(0, sizeof before, &before) == 0;
}

static cpu_set_t all_pinned_cpus(const Pinning *pinning) {
    cpu_set_t all = {0};
    for (Role role = 0; role < ROLE_COUNT; role++)
        CPU_OR(&all, &all, &pinning->cpus[role]);
    return all;
}

bool pinning_check(const Pinning *pinning, GError **error) {
    cpu_set_t wanted = all_pinned_cpus(pinning);
    if (CPU_COUNT(&wanted) == 0)
        return true;
    cpu_set_t usable;
    if (!find_usable_cpus(&usable))
        return fail(error, "this process may not choose its CPUs\nhint: Run it without pinning.");
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &wanted) && !CPU_ISSET(cpu, &usable))
            return fail(error,
                        "CPU %zu is offline, or outside this process's cpuset\nhint: Name other CPUs, or let "
                        "tuning/cpus.sh choose them again.",
                        cpu);
    }
    return true;
}

bool pinning_apply(const Pinning *pinning, Role role) {
    const cpu_set_t *cpus = &pinning->cpus[role];
    return CPU_COUNT(cpus) == 0 || sched_setaffinity(0, sizeof *cpus, cpus) == 0;
}
