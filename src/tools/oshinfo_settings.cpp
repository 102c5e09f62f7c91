// oshinfo --env
#include <iostream>

#include "base/output.hpp"
#include "base/text.hpp"
#include "tools/oshinfo.hpp"

namespace railshmem {
namespace {

// mdoc wants each sentence on a new line, and no line over 80 bytes.
void print_mdoc_text(const std::string& text) {
    std::istringstream words(text);
    std::string line;
    for (std::string word; words >> word;) {
        if (line.ends_with('.') || line.size() + word.size() >= 78) std::cout << std::exchange(line, "") << '\n';
        if (!line.empty())
            line += ' ';
        else if (word[0] == '.' || word[0] == '\'')
            line = "\\&";
        for (const char letter : word) line += letter == '\\' ? "\\e" : std::string(1, letter);
    }
    std::cout << line << '\n';
}

void print_mdoc(const std::vector<Variable>& variables) {
    std::cout << ".Bl -tag -width Ds\n";
    for (const Variable& variable : variables) {
        std::cout << ".It Ev " << variable.name << '\n';
        print_mdoc_text(concat(variable.meaning, " It accepts ", variable.accepts, '.'));
        if (!variable.default_value.empty()) std::cout << "The default is\n.Cm " << variable.default_value << " .\n";
    }
    std::cout << ".El\n";
}

void print_json(const std::vector<Variable>& variables) {
    std::vector<std::string> items;
    items.reserve(variables.size());
    for (const Variable& variable : variables)
        items.push_back(json::object({{"name", json::string(variable.name)},
                                      {"value", json::string(variable.value)},
                                      {"origin", json::string(variable.origin)},
                                      {"default", json::string(variable.default_value)},
                                      {"accepts", json::string(variable.accepts)},
                                      {"meaning", json::string(variable.meaning)}}));
    std::cout << json::object({{"variables", json::lines(items)}}) << '\n';
}

void print_table(const std::vector<Variable>& variables) {
    std::vector<std::vector<std::string>> rows{{"VARIABLE", "VALUE", "ORIGIN"}};
    for (const Variable& variable : variables)
        rows.push_back(
            {variable.name, variable.value, variable.origin == variable.name ? "environment" : variable.origin});
    std::cout << joined(table_lines(rows), "\n") << '\n';
}

}  // namespace

void print_settings(const Options& options, const Settings& settings) {
    if (options.mdoc)
        print_mdoc(settings.variables);
    else if (options.json)
        print_json(settings.variables);
    else if (options.verbose)
        std::cout << settings.help();
    else
        print_table(settings.variables);
}

}  // namespace railshmem
