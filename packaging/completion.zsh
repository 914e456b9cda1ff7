#compdef ringfeed
# zsh completion for ringfeed. It asks the program's own --help, so the two cannot differ.

local program=${~words[1]} help word
local -a chosen subcommands flags

# Goes down to the innermost command on the line. Only words that a help lists as commands are passed on.
for word in "" "${(@)words[2,CURRENT-1]}"; do
    if [[ -z $help || ${subcommands[(I)${(b)word}:*]} -gt 0 ]]; then
        chosen+=($word)
        help=$($program $chosen --help 2>/dev/null)
        subcommands=(${(f)"$(sed -En '/^Commands:$/,/^$/s/^  ([a-z][a-z-]*) +/\1:/p' <<<$help)"})
    fi
done
flags=(${(f)"$(sed -En 's/^  (-., )?(--[a-z0-9-]+)(=[^ ]+)? +/\2:/p' <<<$help)"})

local flag=${words[CURRENT-1]}
if compset -P 1 '--*='; then
    flag=${IPREFIX%=}
fi
case $help in
*" $flag=DIR "*) _files -/ ;;
*" $flag=FILE "*) _files ;;
*" $flag="*) _message value ;;
*) _describe command subcommands || _describe option flags ;;
esac
