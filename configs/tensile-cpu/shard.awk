# Read a shard. This is no YAML parser: it finds a few keys, and needs sizes in [ ], as clusterbench writes them.
# In awk, the parameters after the gap are a function's local variables.

{
    sub(/(^|[ \t])#.*/, "")
    gsub(/["']/, "")
    shard = shard " " $0
}

# The word or flat list that a key is first given.
function setting(key, otherwise,    value) {
    if (!match(shard, "[ {]" key ": +(&[^ ]+ +)?(\\[[^]]*\\]|[^ ,}]+)")) return otherwise
    value = substr(shard, RSTART, RLENGTH)
    sub(/^[^:]*: +(&[^ ]+ +)?/, "", value)
    if (value ~ /^[*-]/) fail(key " is an alias or a block list; write its value out, with lists in [ ]")
    return value
}

function flag(key, otherwise) {
    return tolower(setting(key, otherwise)) ~ /^(true|yes|on|1)$/
}

function numbers(text, into,    count, i) {
    gsub(/\[|\]| /, "", text)
    count = split(text, into, ",")
    for (i = 1; i <= count; i++) {
        if (into[i] !~ /^(0|-?[1-9][0-9]*)$/) fail("'" into[i] "' is not a plain whole number; write it in decimal")
        into[i] += 0
    }
    return count
}

# Fills sizes[1..size_count], each as "m, n, [batch, ]k".
function read_sizes(dimensions,    rest, kind, given, size, i) {
    rest = shard
    while (match(rest, /[ {](Exact|Range|Conv): */)) {
        kind = substr(rest, RSTART + 1, 5)
        rest = substr(rest, RSTART + RLENGTH)
        if (kind == "Range" && match(rest, /^\[(\[[^]]*\]|[0-9, ])*\]/)) {
            read_range(substr(rest, 2, RLENGTH - 2), dimensions)
        } else if (kind == "Exact" && match(rest, /^([{][^}]*sizes: *)?\[[^]]*\]/)) {
            size = substr(rest, 1, RLENGTH)
            sub(/.*\[/, "", size)
            if (numbers(size, given) < dimensions) fail("Exact [" size " is short; give " dimensions " numbers")
            for (i = 1; i <= dimensions; i++) chosen[i] = given[i]
            add_size(dimensions)
        } else {
            fail("cannot read the size at '" substr(rest, 1, 40) "'; use Exact or Range, with lists in [ ]")
        }
    }
}

function read_range(text, dimensions,    i) {
    for (i = 1; i <= dimensions; i++) {
        if (match(text, /\[[^]]*\]|[0-9]+/)) {
            range_item[i] = substr(text, RSTART, RLENGTH)
            text = substr(text, RSTART + RLENGTH)
        } else {
            range_item[i] = 0
        }
    }
    expand(1, dimensions)
}

# An item is [v], [lo, hi], [lo, step, hi], [lo, step, growth, hi], or the index of a dimension to copy.
function expand(i, dimensions,    item, count, value, step) {
    if (i > dimensions) return add_size(dimensions)
    if (range_item[i] !~ /^\[/) {
        chosen[i] = chosen[range_item[i] + 1]
        return expand(i + 1, dimensions)
    }
    count = numbers(range_item[i], item)
    value = item[1]
    step = count > 2 ? item[2] : value
    do {
        chosen[i] = value
        expand(i + 1, dimensions)
        value += step
        if (count == 4) step += item[3]
    } while (value <= item[count] && step > 0)
}

function add_size(dimensions,    size, work, i) {
    size = work = chosen[1]
    for (i = 2; i <= dimensions; i++) {
        size = size ", " chosen[i]
        work *= chosen[i]
    }
    if (work < 1 || work > 256 * 256 * 256) fail("[" size "] is empty or too large for awk; stay within 256 x 256 x 256")
    if (!(size in seen)) sizes[++size_count] = size
    seen[size]
}
