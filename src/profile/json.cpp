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

}  // namespace

std::string printable(std::string_view text) {
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        const auto byte = [&](std::size_t n) {
            return at + n < text.size() ? static_cast<unsigned char>(text[at + n]) : 0U;
        };
        const unsigned first = byte(0);
        const std::size_t length = first < 0x80 ? 1 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
        const unsigned least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
        const unsigned most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
        bool is_sound = length == 1 ? first >= ' ' && first != 0x7f
                                    : first >= 0xc2 && first <= 0xf4 && byte(1) >= least && byte(1) <= most;
        for (std::size_t n = 2; n < length; ++n) is_sound &= byte(n) >> 6 == 2;
        result += is_sound ? text.substr(at, length) : "?";
        at += is_sound ? length : 1;
    }
    return result;
}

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
            << R"(, "bytes_sent": )" << entry.second.sent << R"(, "bytes_fetched": )" << entry.second.fetched << '}';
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
    if (pe + 1 == pes) out << "\n]}\n";
}

}  // namespace railshmem::profile
