#!/bin/bash
# Prints the man page. It is made from the program's own --help, so the two cannot differ.
set -euo pipefail
shopt -s inherit_errexit

program=${1:?usage: $0 PROGRAM PREFIX}
prefix=${2:?usage: $0 PROGRAM PREFIX}
here=$(dirname "$(realpath "$0")")

# Prints the section of one command, and then those of the commands under it.
describe() {
    local help command commands
    help=$("$program" "$@" --help)
    if (($# > 0)); then
        echo ".SH \"RINGFEED ${*^^}\""
    fi
    awk -f "$here/help_to_roff.awk" <<<"$help"
    commands=$(sed -n '/^Commands:$/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$help")
    for command in $commands; do
        describe "$@" "$command"
    done
}

version=$("$program" --version)
cat <<END
.TH RINGFEED 1 "" "$version" "User Commands"
.nh
.ad l
.SH NAME
ringfeed \\- change data capture for MySQL and MariaDB
.SH DESCRIPTION
END
describe
sed "s|@PREFIX@|$prefix|g" "$here/manual_end.roff"
