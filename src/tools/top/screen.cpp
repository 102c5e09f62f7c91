// A view as lines of text, and as JSON.
#include <cmath>
#include <iomanip>

#include "base/output.hpp"
#include "tools/top/view.hpp"

namespace railshmem::top {
namespace {

using Lines = std::vector<std::string>;

std::string rate_text(double rate, const char* unit) {
    const char* prefix = " kMGT";
    for (; rate >= 999.5 && prefix[1]; ++prefix) rate /= 1000;
    return std::string(trimmed(
        concat(std::setprecision(3), *prefix == ' ' ? std::round(rate) : rate, ' ', trimmed({prefix, 1}), unit)));
}

std::string health_of(const RailView& rail) {
    Lines faults;
    if (rail.links_down > 0)
        faults.push_back(concat(rail.links_down, rail.links_down == 1 ? " link" : " links", " down"));
    if (rail.links_slow > 0) faults.push_back(concat(rail.links_slow, " slow"));
    return faults.empty() ? "up" : joined(faults);
}

Lines group_lines(const View& view) {
    Lines lines;
    for (const PeGroup& group : view.groups) {
        lines.push_back(concat(view.name(group.pes), ' ', group.text()));
        if (!group.awaited.empty()) lines.push_back("    waiting for " + group.awaited);
    }
    return lines;
}

// Those with faults come first, so that a short screen shows them.
Lines rail_lines(std::vector<RailView> rails) {
    if (rails.empty()) return {};
    std::stable_partition(rails.begin(), rails.end(), [](const RailView& rail) { return health_of(rail) != "up"; });
    std::vector<Lines> rows{{"HOST", "RAIL", "RATE", "HEALTH", "FAILURES"}};
    for (const RailView& rail : rails)
        rows.push_back({printable(rail.host), printable(rail.nic), rate_text(rail.rate, "B/s"), health_of(rail),
                        concat(rail.failures)});
    return table_lines(std::move(rows));
}

Lines pe_lines(const std::vector<Pe>& pes) {
    std::vector<Lines> rows{{"PE", "HOST", "PID", "OPS/S", "HEAP", "LAST CALL"}};
    for (const Pe& pe : pes) {
        const bool is_known = pe.written != 0;
        rows.push_back({concat(&pe - pes.data()), printable(pe.host), is_known ? concat(pe.process) : "",
                        pe.is_live() ? rate_text(pe.calls_per_second, "") : "",
                        is_known ? size_text(pe.heap_in_use) : "", pe.routine});
    }
    return table_lines(std::move(rows));
}

std::string quoted(const std::string& text) { return json::string_or_null(printable(text)); }
std::string figure(double value) { return concat(std::fixed, std::setprecision(1), value); }

template <class Items, class Write>
Lines each(const Items& items, const Write& write) {
    Lines texts(items.size());
    std::transform(items.begin(), items.end(), texts.begin(), write);
    return texts;
}

std::string numbers(const std::vector<int>& pes) {
    return concat('[', joined(each(pes, [](int pe) { return concat(pe); })), ']');
}

}  // namespace

Lines screen_of(const View& view, std::size_t height) {
    std::set<std::string> hosts;
    for (const Pe& pe : view.pes)
        if (!pe.host.empty()) hosts.insert(pe.host);
    Lines lines{concat(view.program, ": ", view.pes.size(), view.pes.size() == 1 ? " PE on " : " PEs on ", hosts.size(),
                       hosts.size() == 1 ? " host" : " hosts")};
    std::vector parts{each(view.verdicts, [](const Verdict& verdict) { return "Verdict: " + verdict.text; }),
                      group_lines(view), rail_lines(view.rails), pe_lines(view.pes)};
    std::erase_if(parts, [](const Lines& part) { return part.empty(); });
    for (Lines& part : parts) {
        const std::size_t left = height - std::min(height, lines.size() + 1);
        if (const std::size_t room = &part == &parts.back() ? left : left / 2; part.size() > room) {
            if (room < 2) break;
            part[room - 1] = concat("... and ", part.size() - room + 1, " more lines, which --once shows");
            part.resize(room);
        }
        lines.emplace_back();
        lines.insert(lines.end(), part.begin(), part.end());
    }
    return each(lines, printable);
}

std::string json_of(const View& view) {
    const auto verdict = [](const Verdict& one) {
        return json::object({{"kind", quoted(one.kind)}, {"pes", numbers(one.pes)}, {"text", quoted(one.text)}});
    };
    const auto group = [](const PeGroup& one) {
        return json::object({{"pes", numbers(one.pes)},
                             {"state", quoted(one.state)},
                             {"seconds", figure(one.most)},
                             {"routine", quoted(one.routine)},
                             {"file", quoted(one.call.file)},
                             {"line", one.call.file.empty() ? "null" : concat(one.call.line)},
                             {"function", quoted(one.call.function)},
                             {"waits_for", quoted(one.awaited)},
                             {"team", quoted(one.team)},
                             {"blocked_by", numbers(one.blockers)}});
    };
    const auto rail = [](const RailView& one) {
        return json::object({{"host", quoted(one.host)},
                             {"device", quoted(one.nic)},
                             {"bytes_per_second", figure(one.rate)},
                             {"links_down", concat(one.links_down)},
                             {"links_slow", concat(one.links_slow)},
                             {"failures", concat(one.failures)}});
    };
    const auto pe = [&](const Pe& one) {
        return json::object({{"pe", concat(&one - view.pes.data())},
                             {"host", quoted(one.host)},
                             {"pid", one.written == 0 ? "null" : concat(one.process)},
                             {"operations_per_second", one.is_live() ? figure(one.calls_per_second) : "null"},
                             {"heap_in_use", one.written == 0 ? "null" : concat(one.heap_in_use)},
                             {"last_call", quoted(one.routine)}});
    };
    const auto array = [](const Lines& items) { return concat('[', joined(items), ']'); };
    return json::object({{"program", quoted(view.program)},
                         {"verdicts", array(each(view.verdicts, verdict))},
                         {"groups", array(each(view.groups, group))},
                         {"rails", array(each(view.rails, rail))},
                         {"pes", array(each(view.pes, pe))}});
}

}  // namespace railshmem::top
