#include "base/output.hpp"

#include <algorithm>
#include <iomanip>

#include "base/text.hpp"

namespace railshmem {

std::vector<std::string> table_lines(std::vector<std::vector<std::string>> rows) {
    for (std::size_t column = 0; column < rows.front().size(); ++column) {
        std::size_t width = 0;
        for (auto& row : rows) {
            if (row[column].empty()) row[column] = "-";
            width = std::max(width, row[column].size());
        }
        if (column + 1 < rows.front().size())
            for (auto& row : rows) row[column].resize(width, ' ');
    }
    std::vector<std::string> lines(rows.size());
    std::transform(rows.begin(), rows.end(), lines.begin(), [](const auto& row) { return joined(row, "  "); });
    return lines;
}

namespace json {

std::string string(std::string_view text) {
    std::string result = "\"";
    for (const char letter : text) {
        if (letter == '"' || letter == '\\') result += '\\';
        if (static_cast<unsigned char>(letter) < ' ')
            result += concat("\\u", std::hex, std::setfill('0'), std::setw(4), int{letter});
        else
            result += letter;
    }
    return result + '"';
}

std::string string_or_null(std::string_view text) { return text.empty() ? "null" : string(text); }

std::string boolean(bool value) { return value ? "true" : "false"; }

std::string strings(const std::vector<std::string>& texts) {
    std::vector<std::string> items(texts.size());
    std::transform(texts.begin(), texts.end(), items.begin(), string);
    return concat('[', joined(items), ']');
}

std::string lines(const std::vector<std::string>& items) {
    return items.empty() ? "[]" : concat("[\n  ", joined(items, ",\n  "), "\n]");
}

std::string object(const std::vector<std::pair<std::string_view, std::string>>& members) {
    std::vector<std::string> items;
    items.reserve(members.size());
    for (const auto& [name, value] : members) items.push_back(concat(string(name), ": ", value));
    return concat('{', joined(items), '}');
}

}  // namespace json
}  // namespace railshmem
