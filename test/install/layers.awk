# Reads sources, named by their paths from the top of src/. Prints each line that breaks a rule of the layers, and
# fails if there is one.

# Rows are given from the bottom. Subfolders have rows among themselves, and toward others that of their parent.
BEGIN {
  rank("base;fabric topology launch memory device;node network;comm;collective;runtime;api tools;profile races", layer)
  rank("network/link;network/batch network/native;network/failover;network", inner_layer)
  rank("collective;collective/mailbox", inner_layer)
  rank("tools;tools/top", inner_layer)
  rank("races;races/instrumentation", inner_layer)
  # The constants of all rows stand in one file, which therefore counts as the lowest.
  tuning = "network/tuning.hpp"
  inner_layer[tuning] = 0
  owner["rdma"] = "fabric"; names["rdma"] = "^(fi_|FI_|fid_|fid$)"
  owner["hwloc"] = "topology"; names["hwloc"] = "^(hwloc|HWLOC)_"
  owner["cuda"] = "device"; names["cuda"] = "^(cu[A-Z]|CU[a-z_]|CUDA_)"
  owner["pmix"] = "launch"; names["pmix"] = "^(pmix|PMIx|PMIX)_"
}

function rank(table, row_of,    rows, row, folders, i) {
  for (row = split(table, rows, ";"); row; --row)
    for (i = split(rows[row], folders, " "); i; --i) row_of[folders[i]] = row
}

function folder_of(path) { return path == tuning || sub(/\/[^\/]*$/, "", path) ? path : "" }
function top_of(path) { sub(/\/.*/, "", path); return path }
function has_layer(folder) { return folder in layer || folder in inner_layer }
function refuse(place, reason) { print place ": " reason; broken = 1 }

function is_below(lower, upper) {
  if (top_of(lower) == top_of(upper)) return inner_layer[lower] < inner_layer[upper]
  return layer[top_of(lower)] < layer[top_of(upper)]
}

# The line without its comments and literals. `closer` ends the comment or raw string that is still open.
function code_of(line,    code, token, at) {
  while (line != "") {
    if (closer != "") {
      if (!(at = index(line, closer))) break
      line = substr(line, at + length(closer))
      closer = ""
    }
    # Numbers are matched as a whole, since a digit separator looks like a quote.
    if (!match(line, /\/\/|\/\*|(u8|[uUL])?R"[^(]*\(|"([^"\\]|\\.)*"|'([^'\\]|\\.)*'|[0-9][0-9A-Za-z_']*|[A-Za-z_][0-9A-Za-z_]*/)) break
    token = substr(line, RSTART, RLENGTH)
    line = substr(line, RSTART + RLENGTH)
    if (token == "//") break
    if (token == "/*") closer = "*/"
    else if (token ~ /^[^"']*R".*\($/) closer = ")" substr(token, index(token, "\"") + 1, length(token) - index(token, "\"") - 1) "\""
    else if (token ~ /^[A-Za-z_]/) code = code " " token
  }
  return code
}

function check_include(place, header, is_ours,    to, library) {
  library = header; sub(/[\/._].*/, "", library)
  to = folder_of(header)
  if (library in owner && !(is_ours && to == "" && header ~ /\.hpp$/)) {
    if (owner[library] != top_of(from)) refuse(place, library " belongs in " owner[library])
    else brings[FILENAME, library] = 1
  } else if (header ~ /^\.\.?\// || (is_ours && header ~ /\.hpp$/ && !(top_of(to) in layer))) {
    refuse(place, "name the folder from the top of src")
  } else if (top_of(to) in layer) {
    if (!has_layer(to)) refuse(place, to " has no layer")
    else if (from == "profile" && to != from && to != "base") refuse(place, "the profiler uses only the public headers")
    else if (to != from && !is_below(to, from)) refuse(place, to " is not below " from)
    includer[++includes] = FILENAME; included[includes] = header; place_of[includes] = place
  }
}

FNR == 1 {
  from = folder_of(FILENAME)
  closer = ""
  if (!has_layer(from)) refuse(FILENAME, from " has no layer")
}

!has_layer(from) { next }

closer == "" && match($0, /^[ \t]*#[ \t]*include[ \t]*[<"]/) {
  header = substr($0, RLENGTH + 1); sub(/[>"].*/, "", header)
  check_include(FILENAME ":" FNR, header, substr($0, RLENGTH, 1) == "\"")
  next
}

{
  for (i = split(code_of($0), words, " "); i; --i)
    for (library in owner)
      if (owner[library] != top_of(from) && words[i] ~ names[library])
        refuse(FILENAME ":" FNR, words[i] " belongs in " owner[library])
}

# A library's header spreads through the headers of its own folder, and is refused where it first leaves that.
END {
  do {
    has_spread = 0
    for (i = 1; i <= includes; ++i)
      for (library in owner) {
        if (!((included[i], library) in brings) || (i, library) in followed) continue
        followed[i, library] = has_spread = 1
        if (top_of(includer[i]) == owner[library]) brings[includer[i], library] = 1
        else refuse(place_of[i], included[i] " brings " library " out of " owner[library])
      }
  } while (has_spread)
  exit broken || NR == 0
}
