#!/bin/bash
# Reserves hugepages for ringfeed's rings.
set -euo pipefail
# shellcheck source=tuning/common.sh
source "$(dirname "$(realpath "$0")")/common.sh"

pool=$root/proc/sys/vm/nr_hugepages
# It keeps the reservation across reboots, and remembers what to go back to.
record=$root/etc/sysctl.d/60-ringfeed-hugepages.conf

usage() {
    cat <<END
Usage: $0 check|apply|revert [MIB]

  check    Exit 0 if MIB of hugepages are free, or were reserved by apply
  apply    Add MIB of hugepages to the host's pool, now and at each boot (needs root)
  revert   Put the pool back as it was before apply (needs root)

MIB is by default enough for the service's rings: 32, unless $settings_folder sets their size.
END
}

pages_for() {
    local page_kib
    page_kib=$(meminfo Hugepagesize)
    echo $((($1 * 1024 + page_kib - 1) / page_kib))
}

free_pages() {
    echo $(($(meminfo HugePages_Free) - $(meminfo HugePages_Rsvd)))
}

pool_before_apply() {
    if [[ -f $record ]]; then
        sed -n 's/^# before: //p' "$record"
    else
        cat "$pool"
    fi
}

require_root() {
    [[ -w $pool ]] || die "this user may not write $pool" "Run this with sudo."
}

resize_pool() {
    local now
    now=$(<"$pool")
    if ((now != $1)); then
        echo "Changing vm.nr_hugepages from $now to $1."
        echo "$1" >"$pool"
    fi
}

check() {
    local wanted=$1 added free
    added=$(($(<"$pool") - $(pool_before_apply)))
    free=$(free_pages)
    echo "Hugepages: $wanted wanted, $free free, $added reserved for ringfeed."
    ((free >= wanted || added >= wanted))
}

apply() {
    local wanted=$1 before now
    if check "$wanted"; then
        echo "Nothing to change."
        return
    fi
    require_root
    before=$(pool_before_apply)
    now=$(<"$pool")
    resize_pool $((before + wanted))
    if (($(<"$pool") < before + wanted)); then
        resize_pool "$now"
        die "the kernel could not find $wanted hugepages" "Free some memory, or run this soon after a boot."
    fi
    echo "Writing $record."
    mkdir -p "${record%/*}"
    printf '# Written by hugepages.sh of ringfeed.\n# before: %d\nvm.nr_hugepages = %d\n' \
        "$before" $((before + wanted)) >"$record"
}

revert() {
    if [[ ! -f $record ]]; then
        echo "Nothing to change."
        return
    fi
    require_root
    resize_pool "$(pool_before_apply)"
    echo "Removing $record."
    rm "$record"
}

# The rings take three and a half times --ring-size; the rest of the segment is small.
default_mib() {
    local ring
    ring=$(service_setting RINGFEED_RING_SIZE)
    ring=${ring:-4MiB}
    [[ $ring =~ ^([1-9][0-9]{0,3})M(i?B)?$ ]] ||
        die "RINGFEED_RING_SIZE is $ring, which is not in MiB" "Give MIB: four times that size, plus 16."
    echo $((4 * BASH_REMATCH[1] + 16))
}

read_action "$@"
mib=${2:-}
[[ $mib =~ ^([1-9][0-9]{0,6})?$ && $# -le 2 ]] || refuse_arguments
[[ -f $pool ]] || die "this kernel has no hugepages" "ringfeed runs without them, in normal pages."
if [[ -f $record && ! $(pool_before_apply) =~ ^[0-9]+$ ]]; then
    die "$record does not say what the pool was before" "Remove it, and set vm.nr_hugepages by hand."
fi
if [[ $action == revert ]]; then
    revert
else
    mib=${mib:-$(default_mib)}
    "$action" "$(pages_for "$mib")"
fi
