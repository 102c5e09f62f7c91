#include <cmath>
#include <iomanip>
#include <utility>

#include "profile/reports.hpp"

namespace railshmem::profile {
namespace {

std::string json_text(std::string_view text) { return (std::ostringstream() << std::quoted(printable(text))).str(); }
double seconds(Nanoseconds time) { return static_cast<double>(time) / 1e9; }

template <class Items, class Write>
void write_array(std::ostream& out, const Items& items, const Write& write, const char* gap = "\n  ") {
    const char* separator = "";
    out << '[';
    for (const auto& item : items) {
        out << std::exchange(separator, ",") << gap;
        write(item);
    }
    out << ']';
}

// A counter for its rate, and a row of its own for the rest.
void write_rail(std::ostream& out, const RailHistory& rail, int process, long row) {
    const auto open = [&](const char* phase, const std::string& name, Nanoseconds time) {
        out << ",\n"
            << R"({"ph": ")" << phase << R"(", "name": )" << json_text(name) << R"(, "pid": )" << process
            << R"(, "tid": )" << row << R"(, "ts": )" << 1e6 * seconds(time);
    };
    for (std::size_t n = 1; n <= rail.points.size() && rail.sent + rail.fetched > 0; ++n) {
        open("C", rail.name, rail.points[n - 1].time);
        out << R"(, "args": {"MB/s": )" << (n < rail.points.size() ? rail.rate_before(n) / 1e6 : 0.0) << "}}";
    }
    if (rail.incidents.empty()) return;
    open("M", "thread_name", 0);
    out << R"(, "args": {"name": )" << json_text(rail.name) << "}}";
    // Slices of one row may not overlap, though the pauses of its links do.
    Nanoseconds free_from = 0;
    for (const auto& [kind, time, length] : rail.incidents) {
        constexpr std::array names{"link failed", "link set aside as slow", "link in use again", "pause"};
        const Nanoseconds start = std::max(time - length, std::exchange(free_from, time));
        open(length > 0 ? "X" : "i", names.at(static_cast<std::size_t>(kind)), start);
        length > 0 ? out << R"(, "dur": )" << 1e6 * seconds(time - start) << '}' : out << R"(, "s": "t"})";
    }
}

}  // namespace

void write_json(std::ostream& out, const Analysis& analysis) {
    out << std::fixed << std::setprecision(9) << R"({"program": )" << json_text(analysis.program) << R"(, "seconds": )"
        << seconds(analysis.elapsed) << ",\n\"findings\": ";
    write_array(out, analysis.findings, [&](const Finding& finding) {
        out << R"({"kind": ")" << finding.kind << R"(", "place": )"
            << (finding.place.empty() ? "null" : json_text(finding.place)) << R"(, "text": )" << json_text(finding.text)
            << R"(, "remedy": )" << json_text(finding.remedy) << '}';
    });
    out << ",\n\"sites\": ";
    write_array(out, analysis.lines, [&](const Line& line) {
        const Place& place = line.place;
        out << R"({"routine": )" << json_text(place.routine) << R"(, "file": )"
            << (place.line > 0 ? json_text(place.file) : "null") << R"(, "line": )"
            << (place.line > 0 ? std::to_string(place.line) : "null") << R"(, "function": )"
            << json_text(place.function) << R"(, "calls": )" << line.total.calls << R"(, "bytes": )" << line.total.bytes
            << R"(, "seconds": )" << seconds(line.total.time) << R"(, "pes": )" << line.pes << R"(, "least": {"pe": )"
            << line.least.pe << R"(, "seconds": )" << seconds(line.least.time) << R"(}, "most": {"pe": )"
            << line.most.pe << R"(, "seconds": )" << seconds(line.most.time) << "}}";
    });
    const auto [late_pe, delay] = analysis.latecomer;
    out << ",\n\"barriers\": " << R"({"last_pe": )" << (late_pe < 0 ? "null" : std::to_string(late_pe))
        << R"(, "seconds_late": )" << seconds(delay) << "},\n\"traffic\": " << R"({"unit": ")" << analysis.matrix.unit
        << R"(", "labels": )";
    write_array(out, analysis.matrix.labels, [&](const std::string& label) { out << json_text(label); }, "");
    for (const auto& [name, member] : {std::pair{"calls", &Matrix::Cell::calls}, {"bytes", &Matrix::Cell::bytes}}) {
        out << ", \"" << name << "\": ";
        write_array(out, analysis.matrix.cells, [&, field = member](const auto& row) {
            write_array(out, row, [&](const Matrix::Cell& cell) { out << cell.*field; }, "");
        });
    }
    out << "},\n\"rails\": ";
    write_array(out, analysis.rails, [&](const auto& entry) {
        out << R"({"host": )" << json_text(entry.first.first) << R"(, "device": )" << json_text(entry.second.name)
            << R"(, "bytes_sent": )" << entry.second.sent << R"(, "bytes_fetched": )" << entry.second.fetched
            << R"(, "failures": )" << entry.second.failures << R"(, "slowdowns": )" << entry.second.slowdowns
            << R"(, "seconds_paused": )" << seconds(entry.second.paused) << R"(, "bytes_per_second": )";
        write_array(out, entry.second.rates, [&](double rate) { out << std::lround(rate); }, "");
        out << '}';
    });
    out << ",\n\"locks\": ";
    write_array(out, analysis.locks, [&](const Causes::Lock& lock) {
        out << R"({"lock": )" << json_text(lock.name) << R"(, "seconds_waited": )" << seconds(lock.waited)
            << R"(, "holder": )" << (lock.holder < 0 ? "null" : std::to_string(lock.holder)) << R"(, "seconds_held": )"
            << seconds(lock.held) << R"(, "place": )" << json_text(lock.taken.text()) << '}';
    });
    out << ",\n\"signals\": ";
    write_array(out, analysis.senders, [&](const Causes::Sender& sender) {
        out << R"({"signal": )" << json_text(sender.signal) << R"(, "place": )" << json_text(sender.place.text())
            << R"(, "sender": )" << sender.pe << R"(, "seconds_waited": )" << seconds(sender.waited) << '}';
    });
    out << ",\n\"pes\": ";
    write_array(out, analysis.pes, [&](const Pe& pe) {
        out << R"({"pe": )" << &pe - analysis.pes.data() << R"(, "host": )" << json_text(pe.host) << R"(, "cpus": )"
            << json_text(pe.cpus) << R"(, "threads": )" << pe.threads << R"(, "seconds_in_library": )"
            << seconds(pe.in_library) << R"(, "seconds_in_barriers": )" << seconds(pe.in_barriers) << '}';
    });
    out << "}\n";
}

void write_trace(std::ostream& out, const Summary& summary, int pe, int pes) {
    out << std::fixed << std::setprecision(3) << (pe == 0 ? "{\"traceEvents\": [\n" : ",\n")
        << R"({"ph": "M", "name": "process_name", "pid": )" << pe + 1 << R"(, "args": {"name": )"
        << json_text("PE " + std::to_string(pe) + " on " + summary.host) << "}}";
    for (const Event& event : summary.events) {
        const Place& place = summary.entries.at(event.site).place;
        out << ",\n"
            << R"({"ph": "X", "name": )" << json_text(place.routine) << R"(, "pid": )" << pe + 1 << R"(, "tid": )"
            << (pe + 1) * 1000L + event.thread << R"(, "ts": )" << 1e6 * seconds(event.start) << R"(, "dur": )"
            << 1e6 * seconds(event.length) << R"(, "args": {"at": )" << json_text(place.text()) << "}}";
    }
    for (const RailHistory& rail : summary.rails)
        write_rail(out, rail, pe + 1, (pe + 1) * 1000L + 900 + (&rail - summary.rails.data()));
    if (pe + 1 == pes) out << "\n]}\n";
}

}  // namespace railshmem::profile
