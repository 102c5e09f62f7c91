// The profiler's start and end, which the library calls.
#include <shmemx.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/thread.hpp"
#include "profile/reports.hpp"
#include "profile/sigterm.hpp"

namespace railshmem::profile {
namespace {

// It is never destroyed, since the library finalizes after the program's destructors.
struct Session {
    std::string report_path = path_in("SHMEM_PROFILE");
    std::string trace_path = path_in("SHMEM_TRACE");
    std::string given{};
    Analysis analysis{};
    std::ofstream trace{};

    // The program may change its directory later.
    static std::string path_in(const char* variable) {
        const char* name = std::getenv(variable);
        return name && *name ? std::filesystem::absolute(name).string() : "";
    }
};
Session* session = nullptr;

// A thread that SIGTERM has interrupted may hold the lock of stderr.
void say(const std::string& text) { dprintf(STDERR_FILENO, "railshmem: %s\n", text.c_str()); }

// Before the job has spent its time, and without touching an older report.
void check_path(const std::string& path) {
    const bool existed = std::filesystem::exists(path);
    if (path.empty() || std::ofstream(path, std::ios::app)) {
        if (!existed) std::remove(path.c_str());
        return;
    }
    throw std::runtime_error("cannot write " + printable(path) + ": " + std::strerror(errno) +
                             ". Give --profile and --trace files in a directory that exists on the first host.");
}

void start(int pe, int pes) {
    Recorder& all = recorder();
    if (all.pes > 0) return;
    if (pe == 0)
        for (const std::string& path : {session->report_path, session->trace_path}) check_path(path);
    all.pes = pes;
    all.pes_per_target = (all.pes - 1) / static_cast<int>(ThreadLog::most_targets) + 1;
    if (!session->trace_path.empty())
        all.timeline.reserve(static_cast<std::size_t>(std::clamp(1'000'000 / all.pes, 256, 100'000)));
    all.clock_cost = INT64_MAX;
    for (int left = 100; left > 0; --left) {
        const Nanoseconds before = clock_now();
        all.clock_cost = std::min(all.clock_cost, clock_now() - before);
    }
    all.started = clock_now();
    for (Longest<WordEvent>* log : {&all.waits, &all.signals}) log->reserve(1024);
    all.is_on = true;
    catch_sigterm();
    start_thread("shmem-profile", [&all] {
        for (;; serve_sigterm()) all.rails.sample(clock_now() - all.started);
    }).detach();
}

const void* give(std::size_t* size) {
    session->given = Summary::of_this_pe().packed();
    *size = session->given.size();
    return session->given.data();
}

void print_costliest(const Analysis& analysis) {
    std::string text =
        "the costliest lines, by their time in the library on all PEs together:\n        time          calls      "
        "bytes  where";
    for (std::size_t n = 0; n < std::min<std::size_t>(analysis.lines.size(), 10); ++n) {
        const Line& line = analysis.lines[n];
        std::array<char, 64> figures{};
        std::snprintf(figures.data(), figures.size(), "\n%12s %14s %10s  ", time_text(line.total.time).c_str(),
                      count_text(line.total.calls).c_str(), bytes_text(line.total.bytes).c_str());
        text += figures.data() + printable(line.place.text()) + ", " + line.place.routine;
    }
    say(!analysis.lines.empty() ? text
                                : "the profile has no calls. Routines that are looked up in the library's own handle "
                                  "pass the profiler by: with ctypes, call them through CDLL(None).");
}

void close(std::ofstream& file, const std::string& path, const char* what) {
    file.close();
    say(file ? std::string("the ") + what + " is in " + printable(path)
             : "warning: cannot write " + printable(path) + ": " + std::strerror(errno));
}

void open(std::ofstream& file, const std::string& path) {
    file.imbue(std::locale::classic());
    file.open(path);
}

void take(int pe, const void* data, std::size_t size) {
    const int pes = recorder().pes;
    const Summary summary = Summary::unpacked({static_cast<const char*>(data), size});
    Analysis& analysis = session->analysis;
    if (pe == 0) analysis = {};
    analysis.add(summary);
    if (!session->trace_path.empty()) {
        if (pe == 0) open(session->trace, session->trace_path);
        write_trace(session->trace, summary, pe, pes);
    }
    if (pe + 1 < pes) return;

    analysis.conclude();
    print_costliest(analysis);
    if (!session->trace_path.empty()) close(session->trace, session->trace_path, "timeline");
    if (session->report_path.empty()) return;
    std::ofstream report;
    open(report, session->report_path);
    const bool is_json = strcasecmp(std::filesystem::path(session->report_path).extension().c_str(), ".json") == 0;
    (is_json ? write_json : write_html)(report, analysis);
    close(report, session->report_path, "profile");
}

[[gnu::constructor]] void load() {
    session = new Session;
    constexpr shmemx_collector_t collector{start, give, take};
    shmemx_set_collector(&collector);
}

}  // namespace
}  // namespace railshmem::profile
