#!/bin/bash
# Sizes ringfeed's rings, quotas and RocksDB's write buffers from the host's memory.
set -euo pipefail
# shellcheck source=tuning/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

file=$settings_folder/memory.env
budget_min_mib=256
# The processes' code and stacks, and the buffers that have no setting.
fixed_mib=128

usage() {
    cat <<END
Usage: $0 check|apply|revert [MIB]

  check    Say what apply would change, and exit 0 if that is nothing
  apply    Write sizes that fit into MIB of memory to $file (needs root)
  revert   Remove that file, and so go back to the default sizes (needs root)

MIB is by default half of the host's memory, or three quarters of a cgroup's limit if that is less.
END
}

min() {
    echo $(($1 < $2 ? $1 : $2))
}

# The lowest limit, or the host's memory if that is less.
available_mib() {
    local lowest=$1 path limit
    while read -r path; do
        limit=$(<"$path")
        # No limit reads as "max", or as a number of 19 digits.
        if [[ $limit =~ ^[0-9]{1,18}$ ]]; then
            lowest=$(min "$lowest" $((limit >> 20)))
        fi
    done < <(cgroup_files memory memory.max memory.high memory.limit_in_bytes)
    echo "$lowest"
}

choose_budget() {
    local host available
    host=$(($(meminfo MemTotal) / 1024))
    available=$(available_mib "$host")
    if [[ -z $budget ]]; then
        budget=$(min $((host / 2)) $((available * 3 / 4)))
        # MemTotal differs a little from one boot to the next.
        budget=$((budget / 64 * 64))
    fi
    echo "Memory: $host MiB in the host, $available MiB within cgroup limits, $budget MiB for ringfeed."
    ((budget >= budget_min_mib)) ||
        die "$budget MiB is too little for ringfeed" "Give it at least $budget_min_mib MiB."
    ((budget <= available * 9 / 10)) ||
        die "$budget MiB would leave too little of the $available MiB for the kernel and its file cache" \
            "Give at most $((available * 9 / 10))."
}

# The largest one that is above neither argument.
power_of_two() {
    local power=1
    while ((2 * power <= $1 && 2 * power <= $2)); do
        power=$((2 * power))
    done
    echo "$power"
}

plan() {
    local ring buffer limit quota
    ring=$(power_of_two $((budget / 256)) 16)
    buffer=$(power_of_two $((budget / 64)) 128)
    # There are up to four rings and twelve write buffers. Of the rest, half goes to the rows that wait and half
    # to the statements that are made from them.
    limit=$(((budget - fixed_mib - 4 * ring - 12 * buffer) / 2))
    # One stuck changefeed must leave room for the others.
    quota=$(min $((limit / 2)) 1024)
    settings=(
        "RINGFEED_RING_SIZE=${ring}MiB"
        "RINGFEED_STORE_BUFFER_SIZE=${buffer}MiB"
        "RINGFEED_MEMORY_LIMIT=${limit}MiB"
        "RINGFEED_DEFAULT_MEMORY_QUOTA=${quota}MiB"
    )
}

read_action "$@"
budget=${2:-}
[[ $budget =~ ^([1-9][0-9]{0,7})?$ && $# -le 2 ]] || refuse_arguments
if [[ $action == revert ]]; then
    revert_settings "$file"
else
    choose_budget
    plan
    "${action}_settings" "$file" "${settings[@]}"
fi
