// Small helpers for building messages and reading what people type.
#pragma once

#include <cstddef>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace railshmem {

template <class... Parts>
std::string concat(const Parts&... parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

std::string_view trimmed(std::string_view text);
std::string lowered(std::string_view text);

// The trimmed, non-empty items of a comma-separated list.
std::vector<std::string> split_list(std::string_view list);
std::string joined(const std::vector<std::string>& items, std::string_view separator = ", ");

// Whether any of the shell patterns matches, in any letter case. No patterns match everything.
bool matches(const std::vector<std::string>& patterns, const std::string& name);

// The number of characters to insert, delete or replace to turn one text into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

// The text as one word of a shell command.
std::string shell_word(std::string_view text);

// A size for people to read, such as "1.5 GiB".
std::string size_text(std::size_t bytes);

// Such as "PE 5", "PEs 0-4, 7" or "PEs 0, 2, ..., 30".
std::string pes_text(std::vector<int> pes);

std::string host_name();

}  // namespace railshmem
