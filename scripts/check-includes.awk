# Checks the includes of files under src/ against the table of layers.
# Usage: awk -f scripts/check-includes.awk scripts/layers.txt FILE...

function complain(message) {
    printf "%s:%d: %s (see %s)\n", FILENAME, FNR, message, table
    failed = 1
}

# The folder or library that a header belongs to; "" if it is free for all.
function owner_of(header,    name, top) {
    for (name in pattern)
        if (header ~ pattern[name])
            return name
    top = header
    sub(/\/.*/, "", top)
    return top in folders && top != "base" ? top : ""
}

FNR == NR {
    table = FILENAME
    if ($1 ~ /^[a-z]+:$/) {
        sub(/:/, "", $1)
        folders[$1]
        for (i = 1; i <= NF; i++)
            allowed[$1, $i]
    } else if ($2 == "=") {
        pattern[$1] = $3
    }
    next
}

FNR == 1 {
    split(FILENAME, parts, "/")
    folder = parts[2]
    if (!(folder in folders))
        complain("src/" folder " is not in the table")
}

/^[ \t]*#[ \t]*include[ \t]*["<]/ {
    header = $0
    sub(/^[^"<]*["<]/, "", header)
    sub(/[">].*/, "", header)
    owner = owner_of(header)
    if (header ~ /(^|\/)\.\.\//)
        complain("name " header " from src/, without ..")
    else if (owner != "" && !((folder, owner) in allowed))
        complain(folder " may not use " owner)
}

END {
    exit failed
}
