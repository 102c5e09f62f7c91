# Prints "link page", as paths under the man directory, for each name that should lead to a page.
# Its arguments are the pages, then the preprocessed headers.
# A page lists its generic names under NAME. The headers' typed, sized, context and profiling forms are reduced to those.
function page_for(name,    rest) {
    sub(/^p/, "", name)
    if (name in page || !match(name, /^shmemx?_/)) return name in page ? page[name] : ""
    rest = substr(name, RLENGTH + 1)
    sub(/^ctx_/, "", rest)
    sub(/^([su]?char|u?(short|int|long|longlong)|u?int[0-9]+|size|ptrdiff|float|(long)?double|complex[fd]|half|bfloat16)_/, "", rest)
    sub(/[0-9]+|mem/, "", rest)
    if (name ~ /^shmemx/ && ("shmemx_" rest) in page) return page["shmemx_" rest]
    return ("shmem_" rest) in page ? page["shmem_" rest] : ""
}

function link(name, file,    section) {
    section = substr(file, length(file))
    if (file != "" && name "." section != file && !linked[name]++)
        print "man" section "/" name "." section, "man" section "/" file
}

FILENAME ~ /\.[13]$/ {
    if ($1 == ".Sh") in_names = $2 == "NAME"
    if (in_names && $1 == ".Nm") {
        page[$2] = FILENAME
        sub(/.*\//, "", page[$2])
        link($2, page[$2])
    }
    next
}

{
    count = split($0, words, /[^A-Za-z0-9_]+/)
    for (i = 1; i <= count; ++i) link(words[i], page_for(words[i]))
}
