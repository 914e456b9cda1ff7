# bash completion for ringfeed. It asks the program's own --help, so the two cannot differ.
# shellcheck shell=bash

_ringfeed_commands() {
    sed -n '/^Commands:$/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$1"
}

# One a line, as --name or --name=VALUE.
_ringfeed_flags() {
    sed -En 's/^  (-., )?(--[a-z0-9-]+(=[^ ]+)?).*/\2/p' <<<"$1"
}

# The help of the innermost command on the line. Only words that a help lists as commands are passed on.
_ringfeed_help() {
    local program=${COMP_WORDS[0]/#\~/$HOME} commands=() help word
    help=$("$program" --help 2>/dev/null)
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ -n $word ]] && _ringfeed_commands "$help" | grep -qxF -- "$word"; then
            commands+=("$word")
            help=$("$program" "${commands[@]}" --help 2>/dev/null)
        fi
    done
    echo "$help"
}

_ringfeed() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]} help value
    # bash makes three words of --name=value.
    if [[ $word == = ]]; then
        word=
    elif [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    help=$(_ringfeed_help)
    value=$(_ringfeed_flags "$help" | awk -F = -v flag="$previous" '$1 == flag { print $2 }')
    COMPREPLY=()
    case $value in
    DIR)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -d -- "$word")
        ;;
    FILE)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -- "$word")
        ;;
    '')
        local choices
        choices=$(_ringfeed_commands "$help")
        if [[ -z $choices || $word == -* ]]; then
            choices="--help $(_ringfeed_flags "$help" | cut -d = -f 1 | grep -vx -- --help)"
            ((COMP_CWORD > 1)) || choices+=" --version"
        fi
        mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
        ;;
    esac
}

complete -F _ringfeed ringfeed
