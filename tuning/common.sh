# What the tuning scripts share. The tests point TUNING_ROOT at a fake /proc, /sys and /etc.
# shellcheck shell=bash

export LC_ALL=C
shopt -s inherit_errexit

root=${TUNING_ROOT:-}
settings_folder=$root/etc/ringfeed
# The service reads it after the scripts' files, so it wins over them.
operator_file=$settings_folder/ringfeed.env
signature="# Written by ringfeed's tuning scripts, which replace it. Put your own settings in ringfeed.env."

die() {
    printf '%s\nhint: %s\n' "$1" "$2" >&2
    exit 1
}

# Each script defines usage.
refuse_arguments() {
    usage >&2
    exit 2
}

read_action() {
    action=${1:-}
    case $action in
    check | apply | revert) ;;
    -h | --help)
        usage
        exit 0
        ;;
    *) refuse_arguments ;;
    esac
}

meminfo() {
    awk -v name="$1:" '$1 == name { print $2 }' "$root/proc/meminfo"
}

# Prints the folders of the cgroups that limit ringfeed's use of a controller, innermost first: the service's
# where systemd runs, and this script's own elsewhere, as in a container.
cgroup_folders() {
    local controller=$1 mount=$root/sys/fs/cgroup path=
    [[ -f $root/proc/self/cgroup ]] || return 0
    path=$(sed -En "s/^[0-9]+:([^:]*,)?$controller(,[^:]*)?://p" "$root/proc/self/cgroup")
    if [[ -n $path ]]; then
        mount+=/$controller
    else
        path=$(sed -n 's/^0:://p' "$root/proc/self/cgroup")
    fi
    if [[ -d $root/run/systemd/system ]]; then
        path=/system.slice/ringfeed.service
    fi
    while [[ $path == /?* ]]; do
        echo "$mount$path"
        path=${path%/*}
    done
    echo "$mount"
}

# cgroup_files CONTROLLER NAME... prints those of the files that these cgroups have.
cgroup_files() {
    local folder name
    while read -r folder; do
        for name in "${@:2}"; do
            if [[ -r $folder/$name ]]; then
                echo "$folder/$name"
            fi
        done
    done < <(cgroup_folders "$1")
}

# setting_in FILE NAME
setting_in() {
    if [[ -r $1 ]]; then
        sed -n "s/^[[:space:]]*$2=//p" "$1" | tail -n 1 | tr -d "\"'[:space:]"
    fi
}

service_setting() {
    local own
    own=$(setting_in "$operator_file" "$1")
    echo "${own:-$(setting_in "$settings_folder/memory.env" "$1")}"
}

require_own_file() {
    local folder=$settings_folder
    if [[ -e $1 && $(head -n 1 "$1") != "$signature" ]]; then
        die "$1 was not written by this script" "Move its settings to $operator_file, and remove it."
    fi
    while [[ ! -e $folder ]]; do
        folder=$(dirname "$folder")
    done
    [[ -w $folder ]] || die "this user may not write to $folder" "Run this with sudo."
}

# The next two take a file and the NAME=VALUE lines that it should hold.

# Fails if the file holds something else.
check_settings() {
    local file=$1 setting name now own status=0
    for setting in "${@:2}"; do
        name=${setting%%=*}
        now=$(setting_in "$file" "$name")
        own=$(setting_in "$operator_file" "$name")
        if [[ $now == "${setting#*=}" ]]; then
            echo "$name is $now."
        else
            echo "$name: from ${now:-unset} to ${setting#*=}."
            status=1
        fi
        if [[ -n $own ]]; then
            echo "  $operator_file sets it to $own, which wins."
        fi
    done
    return "$status"
}

apply_settings() {
    local file=$1
    if check_settings "$@"; then
        echo "Nothing to change."
        return
    fi
    require_own_file "$file"
    echo "Writing $file."
    umask 022
    mkdir -p "$settings_folder"
    printf '%s\n' "$signature" "${@:2}" >"$file.new"
    mv "$file.new" "$file"
    echo "It takes effect with: systemctl restart ringfeed"
}

revert_settings() {
    local file=$1
    if [[ ! -e $file ]]; then
        echo "Nothing to change."
        return
    fi
    require_own_file "$file"
    sed -En 's/^([A-Z_]+)=(.*)/\1: from \2 to unset./p' "$file"
    echo "Removing $file."
    rm "$file"
    echo "It takes effect with: systemctl restart ringfeed"
}
