// Tables and JSON, for the reports of the commands.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace railshmem {

// Columns are as wide as their widest cell, and an empty cell shows a dash. Returns one line for each row.
std::vector<std::string> table_lines(std::vector<std::vector<std::string>> rows);

// These return JSON text, and take their items and values as JSON text.
namespace json {

std::string string(std::string_view text);
std::string string_or_null(std::string_view text);
std::string boolean(bool value);
std::string strings(const std::vector<std::string>& texts);
std::string lines(const std::vector<std::string>& items);  // an array with an item on each line
std::string object(const std::vector<std::pair<std::string_view, std::string>>& members);

}  // namespace json
}  // namespace railshmem
