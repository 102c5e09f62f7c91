#include "base/wait_report.hpp"

#include "base/text.hpp"

namespace railshmem {

std::string SymmetricWord::name() const {
    const std::string variable = variable_at(place);
    return variable.empty() ? in_segment : variable;
}

std::vector<int> TeamName::members() const {
    std::vector<int> pes;
    for (int index = 0, position = start; index < size; ++index, position += stride)
        pes.push_back(among.empty() ? position : among.at(static_cast<std::size_t>(position)));
    return pes;
}

std::string TeamName::text() const {
    if (name.starts_with("SHMEM")) return name;
    const std::string origin = text_of(caller_in(made));
    return concat("the ", name, " of ", pes_text(members()), origin.empty() ? "" : " (made " + origin + ')');
}

std::string Awaited::text() const {
    switch (kind) {
        case Kind::word: return concat(word.name(), ' ', detail);
        case Kind::lock: return concat("the lock ", word.name(), pe < 0 ? "" : concat(", behind PE ", pe));
        case Kind::collective: return concat("PE ", pe, detail, " this collective on ", team.text());
        default: return detail;
    }
}

}  // namespace railshmem
