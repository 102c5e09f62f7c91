#include "profile/analysis.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>

namespace railshmem::profile {
namespace {

std::string scaled(double value, std::initializer_list<const char*> units) {
    const auto* unit = units.begin();
    for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
    std::array<char, 48> text{};
    std::snprintf(text.data(), text.size(), value >= 999.5 ? "%.0f %s" : "%.3g %s", value, *unit);
    return text.data();
}

}  // namespace

std::string time_text(Nanoseconds time) { return scaled(static_cast<double>(time), {"ns", "us", "ms", "s"}); }
std::string bytes_text(std::uint64_t bytes) {
    return scaled(static_cast<double>(bytes), {"B", "kB", "MB", "GB", "TB"});
}

std::string rate_text(double bytes_per_second) { return scaled(bytes_per_second, {"B/s", "kB/s", "MB/s", "GB/s"}); }

std::string count_text(std::uint64_t count) {
    std::string text = std::to_string(count);
    for (std::size_t end = text.size(); end > 3;) text.insert(end -= 3, ",");
    return text;
}

void Analysis::add(const Summary& summary) {
    const auto number = static_cast<int>(pes.size());
    Pe& pe = pes.emplace_back(
        Pe{summary.host, summary.cpus, summary.has_one_core, summary.threads, 0, 0, 0, summary.targets});
    elapsed = std::max(elapsed, summary.elapsed);
    for (const auto& [place, kind, cost] : summary.entries) {
        Line& line = by_place_.try_emplace(place, Line{place, kind}).first->second;
        line.total += cost;
        ++line.pes;
        if (cost.time < line.least.time) line.least = {cost.time, number};
        if (cost.time > line.most.time) line.most = {cost.time, number};
        pe.in_library += cost.time;
        if (kind != Kind::barrier && kind != Kind::collective) continue;
        pe.in_barriers += cost.time;
        pe.barriers += cost.calls;
    }
    in_library += pe.in_library;
    if (number == 0) first_elapsed_ = std::max<Nanoseconds>(summary.elapsed, 1);
    for (const RailHistory& rail : summary.rails) add_rail(summary.host, rail);
    causes_.add(number, summary);
}

void Analysis::add_rail(const std::string& host, const RailHistory& history) {
    const auto parts = static_cast<std::size_t>(std::clamp<Nanoseconds>(first_elapsed_ / 200'000'000, 1, 100));
    Rail& rail = rails.try_emplace({host, history.name}, Rail{history.name, std::vector<double>(parts)}).first->second;
    rail.sent += history.sent;
    rail.fetched += history.fetched;
    rail.failures += history.failures;
    rail.slowdowns += history.slowdowns;
    rail.paused = std::max(rail.paused, history.paused);
    for (const RailHistory::Incident& incident : history.incidents)
        rail.first_incident = std::min(rail.first_incident, std::max<Nanoseconds>(incident.time - incident.length, 0));
    const double width = static_cast<double>(first_elapsed_) / static_cast<double>(parts);
    for (std::size_t n = 1; n < history.points.size(); ++n) {
        const double from = static_cast<double>(history.points[n - 1].time) / width;
        const double to = static_cast<double>(history.points[n].time) / width;
        const double rate = history.rate_before(n);
        for (auto part = static_cast<std::size_t>(from); part < parts && static_cast<double>(part) < to; ++part)
            rail.rates[part] +=
                rate * (std::min(to, static_cast<double>(part + 1)) - std::max(from, static_cast<double>(part)));
    }
}

void Analysis::conclude() {
    program = program_invocation_short_name;
    for (const auto& entry : by_place_) lines.push_back(entry.second);
    std::stable_sort(lines.begin(), lines.end(),
                     [](const Line& a, const Line& b) { return a.total.time > b.total.time; });
    fold_traffic();
    find_latecomer();
    locks = causes_.locks();
    senders = causes_.senders();
    findings = findings_in(*this);
}

// With one host, or too many, runs of them share a row.
void Analysis::fold_traffic() {
    std::map<std::string, std::size_t> hosts;
    for (const Pe& pe : pes) hosts.try_emplace(pe.host, hosts.size());
    const bool is_by_host = pes.size() > Matrix::widest && hosts.size() > 1;
    std::vector<std::string> names(is_by_host ? hosts.size() : pes.size());
    std::vector<std::size_t> row_of(pes.size());
    const std::size_t run = (names.size() + Matrix::widest - 1) / Matrix::widest;
    for (std::size_t pe = 0; pe < pes.size(); ++pe) {
        const std::size_t index = is_by_host ? hosts[pes[pe].host] : pe;
        names[index] = is_by_host ? pes[pe].host : std::to_string(pe);
        row_of[pe] = index / run;
    }
    matrix.unit = is_by_host ? "host" : "PE";
    for (std::size_t first = 0; first < names.size(); first += run) {
        const std::size_t last = std::min(first + run, names.size()) - 1;
        matrix.labels.push_back(last == first ? names[first] : names[first] + " to " + names[last]);
    }
    matrix.cells.assign(matrix.labels.size(), std::vector<Matrix::Cell>(matrix.labels.size()));
    for (std::size_t pe = 0; pe < pes.size(); ++pe)
        for (const Summary::Target& target : pes[pe].targets) {
            Matrix::Cell& cell = matrix.cells[row_of[pe]][row_of.at(target.first_pe)];
            cell = {cell.calls + target.calls, cell.bytes + target.bytes};
        }
}

// A PE that takes part in few of them would seem to be late.
void Analysis::find_latecomer() {
    std::uint64_t most = 0;
    for (const Pe& pe : pes) most = std::max(most, pe.barriers);
    std::vector<std::pair<Nanoseconds, int>> waits;
    for (const Pe& pe : pes)
        if (2 * pe.barriers > most) waits.emplace_back(pe.in_barriers, &pe - pes.data());
    std::sort(waits.begin(), waits.end());
    if (waits.size() > 1) latecomer = {waits.front().second, waits[waits.size() / 2].first - waits.front().first};
}

}  // namespace railshmem::profile
