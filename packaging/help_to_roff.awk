# Turns the text of one --help into roff.

function escaped(text,    result, i, letter) {
    gsub(/…/, "...", text)
    for (i = 1; i <= length(text); i++) {
        letter = substr(text, i, 1)
        result = result (letter in escapes ? escapes[letter] : letter)
    }
    return "\\&" result
}

function end_part() {
    if (part == "verbatim")
        print ".fi\n.RE"
    part = ""
}

function begin_verbatim() {
    print ".RS 2\n.nf"
    part = "verbatim"
}

# A name, at least one space, and its meaning.
function print_item(line,    name) {
    sub(/^ +/, "", line)
    match(line, /^(-[^ ], )?[^ ]+/)
    name = substr(line, 1, RLENGTH)
    line = substr(line, RLENGTH + 1)
    sub(/^ +/, "", line)
    print ".TP\n\\fB" escaped(name) "\\fR\n" escaped(line)
}

BEGIN {
    escapes["\\"] = "\\e"
    escapes["-"] = "\\-"
    escapes["'"] = "\\(aq"
    escapes["`"] = "\\(ga"
}

/^$/ { end_part(); next }
/^Help Options:$/ { part = "skipped"; next }
part == "skipped" { next }
/^(Commands|.*Options):$/ { sub(/^Application /, ""); print ".SS " substr($0, 1, length($0) - 1); part = "list"; next }
/^Examples?:$/ { print ".SS Examples"; begin_verbatim(); next }
/^Usage:$/ { part = "usage"; next }
/^Usage: / || part == "usage" { sub(/^(Usage:)? +/, ""); print ".PP\n\\fB" escaped($0) "\\fR"; next }
part == "list" && /^  [^ ]/ { print_item($0); next }
part == "verbatim" { sub(/^  /, ""); print escaped($0); next }
part == "" { print ".PP"; part = "text" }
{ sub(/^ +/, ""); print escaped($0) }

END { end_part() }
