#!/bin/bash
# Gives each of ringfeed's roles its own cores, and turns busy polling on.
set -euo pipefail
# shellcheck source=tuning/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

file=$settings_folder/cpus.env
sysfs=$root/sys/devices/system/cpu
# Four roles spin. The puller, the store and the collector each need a second core for their threads, and one
# core is for the other roles and the system.
busy_cores_min=8

usage() {
    cat <<END
Usage: $0 check|apply|revert [--no-busy-poll] [CPUS]

  check    Say what apply would change, and exit 0 if that is nothing
  apply    Write each role's CPUs, and busy polling, to $file (needs root)
  revert   Remove that file, and so let the kernel place the roles (needs root)

CPUS, such as 4-11,16, are those that ringfeed may have; by default all. Busy polling keeps four cores fully
busy, and needs $busy_cores_min. With --no-busy-poll the roles are only pinned, which needs 2.
END
}

# From "1-3,6" to one number a line.
expand() {
    local range
    for range in ${1//,/ }; do
        seq "${range%-*}" "${range#*-}"
    done
}

# From numbers in any order to "1-3,6".
abbreviate() {
    printf '%s\n' "$@" | sort -n | awk '
        function range() { return first == last ? first : first "-" last }
        NR > 1 && $1 != last + 1 { printf "%s,", range() }
        NR == 1 || $1 != last + 1 { first = $1 }
        { last = $1 }
        END { print range() }'
}

cpus_in_file() {
    if [[ -r $1 ]]; then
        expand "$(<"$1")"
    fi
}

# Not the isolated ones: the kernel does not spread threads over those, so a role's would all share one.
usable_cpus() {
    local cpuset
    cpuset=$(cgroup_files cpuset cpuset.cpus.effective cpuset.effective_cpus | sed -n 1p)
    cpus_in_file "$sysfs/online" | grep -xFf <(cpus_in_file "${cpuset:-$sysfs/online}") |
        grep -vxFf <(cpus_in_file "$sysfs/isolated") || true
}

choose_cpus() {
    local usable cpu
    usable=$(usable_cpus)
    if [[ -z $given ]]; then
        echo "$usable"
        return
    fi
    for cpu in $(expand "$given" | sort -nu); do
        grep -qx "$cpu" <<<"$usable" ||
            die "CPU $cpu is offline, isolated or outside the cpuset" "Name other CPUs, or none."
        echo "$cpu"
    done
}

# Prints a line for each core with its CPUs. Hyperthreads stay together, since one that spins slows the other.
group_by_core() {
    local cpu
    for cpu in $1; do
        echo "$(<"$sysfs/cpu$cpu/topology/physical_package_id") $(<"$sysfs/cpu$cpu/topology/core_id") $cpu"
    done | sort -k1,1n -k2,2n -k3,3n | awk '
        { printf "%s%s", NR == 1 ? "" : $1 " " $2 == core ? " " : "\n", $3; core = $1 " " $2 }
        END { print "" }'
}

refuse_tight_quota() {
    local path quota period
    while read -r path; do
        read -r quota period <"$path"
        period=${period:-$(<"${path%/*}/cpu.cfs_period_us")}
        if [[ $quota =~ ^[0-9]+$ ]] && ((quota < busy_cores_min * period)); then
            die "$path allows the time of $((quota / period)) CPUs, and busy polling would use it up" \
                "Raise it to $busy_cores_min, or add --no-busy-poll."
        fi
    done < <(cgroup_files cpu cpu.max cpu.cfs_quota_us)
}

refuse_too_few_cores() {
    ((${#cores[@]} >= 2)) || die "pinning needs at least 2 cores" "Leave the roles unpinned."
    if [[ $busy_poll == yes ]]; then
        ((${#cores[@]} >= busy_cores_min)) ||
            die "busy polling on ${#cores[@]} cores would starve the threads that do the work; it needs $busy_cores_min" \
                "Add --no-busy-poll to pin the roles without it."
        refuse_tight_quota
    fi
}

# deal COUNT ROLE... gives the next COUNT cores to these roles.
deal() {
    local cpus role
    read -ra cpus <<<"${cores[*]:dealt:$1}"
    dealt=$((dealt + $1))
    for role in "${@:2}"; do
        pins+=${pins:+,}$role=$(abbreviate "${cpus[@]}")
    done
}

plan() {
    local spare=$((${#cores[@]} - busy_cores_min)) dealt=0 pins=
    if ((spare >= 0)); then
        deal 1 memctl coordinator
        deal $((2 + spare / 3)) puller
        deal 2 store
        deal 1 broker
        deal $((2 + spare - spare / 3)) collector
    else
        deal $((${#cores[@]} / 2)) memctl coordinator puller store
        deal $((${#cores[@]} - dealt)) broker collector
    fi
    settings=("RINGFEED_PIN_CPUS=$pins" "RINGFEED_BUSY_POLL=$busy_poll")
}

is_cpu_list() {
    local range number='(0|[1-9][0-9]{0,3})'
    [[ $1 =~ ^$number(-$number)?(,$number(-$number)?)*$ ]] || return 1
    for range in ${1//,/ }; do
        ((${range%-*} <= ${range#*-})) || return 1
    done
}

read_action "$@"
busy_poll=yes
given=
for argument in "${@:2}"; do
    if [[ $argument == --no-busy-poll ]]; then
        busy_poll=no
    elif [[ -z $given ]] && is_cpu_list "$argument"; then
        given=$argument
    else
        refuse_arguments
    fi
done
if [[ $action == revert ]]; then
    revert_settings "$file"
else
    chosen=$(choose_cpus)
    mapfile -t cores < <(group_by_core "$chosen")
    echo "Cores for ringfeed: ${#cores[@]}."
    refuse_too_few_cores
    plan
    "${action}_settings" "$file" "${settings[@]}"
fi
