// The report as one page, with no script and nothing to fetch.
#include <cmath>

#include "profile/reports.hpp"

namespace railshmem::profile {
namespace {

constexpr std::size_t most_rows = 2048;

constexpr const char* head = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --ink: #1c2430; --dim: #5c6778; --paper: #fff; --rule: #dfe3ea; --mark: 31 111 200; }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e8ef; --dim: #9aa5b6; --paper: #14181f; --rule: #2c3340; --mark: 96 165 250; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 70rem; margin: 0 auto; padding: 1rem 1.5rem 3rem; }
h1 { font-size: 1.5rem; margin: .5rem 0 0; overflow-wrap: anywhere; } h2 { font-size: 1.1rem; margin: 1.6rem 0 .2rem; }
p { margin: .2rem 0 .6rem; } p, small, th { color: var(--dim); } code { font: 13px ui-monospace, monospace; overflow-wrap: anywhere; }
.finding { border-left: 3px solid #d9822b; padding: .1rem .8rem; margin: .6rem 0; } .finding p { margin: 0; }
.scroll { overflow-x: auto; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th { font-weight: 500; font-size: 13px; } summary { cursor: pointer; color: var(--dim); margin-top: .4rem; }
.list td, .list th { text-align: right; padding: .25rem .6rem; border-bottom: 1px solid var(--rule); white-space: nowrap; }
.list .name { text-align: left; white-space: normal; min-width: 8rem; }
svg { fill: rgb(var(--mark)); display: block; } .bar { width: 9rem; min-width: 5rem; } .bar div { height: .7rem; background: rgb(var(--mark)); }
.matrix td { border: 1px solid var(--rule); width: 4.5rem; height: 1.7rem; text-align: center; font-size: 13px; white-space: nowrap; }
.matrix th { padding: 0 .4rem; white-space: nowrap; } .dense td { width: .75rem; min-width: .75rem; height: .75rem; padding: 0; }
.dense th { font-size: 10px; line-height: 1; padding: 0 .2rem 0 0; } .dense tr:first-child th { writing-mode: vertical-rl; padding: .2rem 0; }
</style>
)";

// A name from the program or the machine.
struct Text {
    std::string_view text;
};
std::ostream& operator<<(std::ostream& out, Text name) {
    for (const char c : printable(name.text))
        c == '<'   ? out << "&lt;"
        : c == '>' ? out << "&gt;"
        : c == '&' ? out << "&amp;"
        : c == '"' ? out << "&quot;"
                   : out << c;
    return out;
}

long percent(double part, double whole) { return whole > 0 ? std::lround(100 * part / whole) : 0; }

std::string bar(auto part, auto whole) {
    return "<td class=bar><div style=\"width:" +
           std::to_string(percent(static_cast<double>(part), static_cast<double>(whole))) + "%\"></div>";
}

// The first rows are shown, and the rest open on a click.
template <class Items, class Write>
void write_list(std::ostream& out, const char* heading, const Items& items, std::size_t shown, const Write& write_row) {
    std::size_t count = 0;
    const auto open = [&] { out << "<div class=scroll><table class=list><tr>" << heading << '\n'; };
    open();
    for (const auto& item : items) {
        if (count == most_rows) break;
        if (count++ == shown) {
            out << "</table></div><details><summary>" << items.size() - shown << " more"
                << (items.size() > most_rows ? ", of which the JSON form has all" : "") << "</summary>";
            open();
        }
        out << "<tr>";
        write_row(item);
        out << '\n';
    }
    out << "</table></div>" << (count > shown ? "</details>" : "") << '\n';
}

void write_lines(std::ostream& out, const Analysis& analysis) {
    out << "<h2>Where the time goes</h2><p>Time in the library, summed over PEs. Counts are exact; the times of short "
           "calls are sampled.</p>\n";
    write_list(
        out, "<th class=name>Line<th class=name>Routine<th>Calls<th>Bytes<th>Time<th><th>Least on a PE<th>Mean<th>Most",
        analysis.lines, 12, [&](const Line& line) {
            const Place& place = line.place;
            const std::string where = place.text();
            out << "<td class=name title=\"" << Text{where} << "\"><code>"
                << Text{place.line > 0 ? where.substr(where.rfind('/') + 1) : where} << "</code> <small>"
                << Text{place.line > 0 ? place.function : ""}
                << "</small><td class=name><code style=\"white-space:nowrap\">" << Text{place.routine} << "</code><td>"
                << count_text(line.total.calls) << "<td title=\"" << line.total.bytes << "\">"
                << (line.total.bytes > 0 ? bytes_text(line.total.bytes) : "") << "<td>" << time_text(line.total.time)
                << bar(line.total.time, analysis.lines.front().total.time) << "<td>" << time_text(line.least.time)
                << " <small>PE " << line.least.pe << "</small><td>" << time_text(line.mean()) << "<td>"
                << time_text(line.most.time) << " <small>PE " << line.most.pe << "</small>";
        });
}

void write_matrix(std::ostream& out, const Matrix& matrix) {
    std::uint64_t most = 0;
    for (const auto& row : matrix.cells)
        for (const Matrix::Cell& cell : row) most = std::max(most, cell.bytes);
    const bool is_dense = matrix.labels.size() > 12;
    out << "<h2>Traffic</h2><p>Bytes of puts, gets, atomics, exchanges and mailboxes. Each row is the " << matrix.unit
        << " that called, and each column its target. The darkest is " << bytes_text(most)
        << ".</p>\n<div class=scroll><table class=\"matrix" << (is_dense ? " dense" : "") << "\"><tr><th>";
    for (const std::string& label : matrix.labels) out << "<th>" << Text{label};
    for (std::size_t from = 0; from < matrix.labels.size(); ++from) {
        out << "\n<tr><th>" << Text{matrix.labels[from]};
        for (std::size_t to = 0; to < matrix.labels.size(); ++to) {
            const auto [calls, bytes] = matrix.cells[from][to];
            out << "<td";
            if (calls > 0)
                out << " style=\"background:rgb(var(--mark)/"
                    << 8 + percent(static_cast<double>(bytes), static_cast<double>(most)) * (is_dense ? 92 : 50) / 100
                    << "%)\" title=\"" << Text{matrix.labels[from]} << " to " << Text{matrix.labels[to]} << ": "
                    << count_text(bytes) << " bytes in " << count_text(calls) << " calls\"";
            out << '>' << (calls == 0 || is_dense ? "" : bytes_text(bytes));
        }
    }
    out << "</table></div>\n";
}

void write_pes(std::ostream& out, const Analysis& analysis) {
    Nanoseconds most = 0;
    for (const Pe& pe : analysis.pes) most = std::max(most, pe.in_barriers);
    out << "<h2>PEs</h2>";
    if (const auto [pe, delay] = analysis.latecomer; pe >= 0)
        out << "<p>PE " << pe << " waits least in barriers and collectives, so it tends to arrive last: by "
            << time_text(delay) << " in all.</p>\n";
    write_list(out,
               "<th>PE<th class=name>Host<th class=name>Bound to CPUs<th>Threads<th>In the library<th>In barriers and "
               "collectives<th>",
               analysis.pes, 16, [&](const Pe& pe) {
                   out << "<td>" << &pe - analysis.pes.data() << "<td class=name>" << Text{pe.host} << "<td class=name>"
                       << Text{pe.cpus} << "<td>" << pe.threads << "<td>" << time_text(pe.in_library) << "<td>"
                       << time_text(pe.in_barriers) << bar(pe.in_barriers, most);
               });
}

void write_causes(std::ostream& out, const Analysis& analysis) {
    if (!analysis.locks.empty()) {
        out << "<h2>Locks</h2>";
        write_list(out, "<th class=name>Lock<th>Waited for<th>Held longest by<th>For<th class=name>Taken at",
                   analysis.locks, 5, [&](const Causes::Lock& lock) {
                       out << "<td class=name><code>" << Text{lock.name} << "</code><td>" << time_text(lock.waited)
                           << "<td>" << (lock.holder < 0 ? "" : "PE " + std::to_string(lock.holder)) << "<td>"
                           << time_text(lock.held) << "<td class=name><code>" << Text{lock.taken.text()} << "</code>";
                   });
    }
    if (analysis.senders.empty()) return;
    out << "<h2>Signals</h2><p>The longest waits, by the PE whose signal ended them.</p>\n";
    write_list(out, "<th class=name>Line<th class=name>Signal<th>Sender<th>Waited", analysis.senders, 5,
               [&](const Causes::Sender& sender) {
                   out << "<td class=name><code>" << Text{sender.place.text()} << "</code><td class=name><code>"
                       << Text{sender.signal} << "</code><td>PE " << sender.pe << "<td>" << time_text(sender.waited);
               });
}

void write_rails(std::ostream& out, const Analysis& analysis) {
    out << "<h2>Rails</h2>";
    if (analysis.rails.empty()) {
        out << "<p>None was used: all PEs share memory.</p>\n";
        return;
    }
    std::uint64_t most = 0;
    double peak = 0;
    for (const auto& [key, rail] : analysis.rails)
        most = std::max(most, rail.sent + rail.fetched), peak = std::max(peak, rail.peak());
    write_list(out,
               "<th class=name>Host<th class=name>NIC<th>Sent<th>Fetched<th><th>Rate over the "
               "run<th>Peak<th>Failures<th>Paused",
               analysis.rails, 16, [&](const auto& entry) {
                   const Rail& rail = entry.second;
                   out << "<td class=name>" << Text{entry.first.first} << "<td class=name>" << Text{rail.name} << "<td>"
                       << bytes_text(rail.sent) << "<td>" << bytes_text(rail.fetched)
                       << bar(rail.sent + rail.fetched, most)
                       << "<td><svg width=140 height=20 preserveAspectRatio=none viewBox=\"0 0 " << rail.rates.size()
                       << " 100\"><path d=\"M0 100";
                   for (const double rate : rail.rates) out << 'V' << 100 - percent(rate, peak) << "h1";
                   out << "V100\"/></svg><td>" << rate_text(rail.peak()) << "<td>" << rail.failures + rail.slowdowns
                       << "<td>" << (rail.paused > 0 ? time_text(rail.paused) : "");
               });
}

}  // namespace

void write_html(std::ostream& out, const Analysis& analysis) {
    const std::size_t pes = analysis.pes.size();
    out << head << "<title>Profile of " << Text{analysis.program} << "</title></head><body>\n<h1>Profile of "
        << Text{analysis.program} << "</h1><p>" << pes << (pes == 1 ? " PE" : " PEs") << " for "
        << time_text(analysis.elapsed) << ". Calls of the library took "
        << percent(static_cast<double>(analysis.in_library) / static_cast<double>(pes),
                   static_cast<double>(analysis.elapsed))
        << "% of that.</p>\n<h2>Findings</h2>"
        << (analysis.findings.empty() ? "<p>None of the known costly habits showed.</p>" : "") << '\n';
    for (const Finding& finding : analysis.findings)
        out << "<div class=finding>" << (finding.place.empty() ? "" : "<code>") << Text{finding.place}
            << (finding.place.empty() ? "" : "</code> ") << Text{finding.text} << "<p>" << Text{finding.remedy}
            << "</p></div>\n";
    write_lines(out, analysis);
    write_causes(out, analysis);
    write_matrix(out, analysis.matrix);
    write_pes(out, analysis);
    write_rails(out, analysis);
    out << "</body></html>\n";
}

}  // namespace railshmem::profile
