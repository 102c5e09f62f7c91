// oshtop: shows what the PEs of a running job are doing, and who waits for whom.
#include <sys/ioctl.h>

#include <charconv>
#include <iostream>

#include "base/error.hpp"
#include "base/output.hpp"
#include "config.h"
#include "tools/top/view.hpp"

namespace railshmem::top {
namespace {

constexpr const char* usage = R"(Usage: oshtop [--once] [--json] [PID]

Shows what the PEs of a running job are doing, and who waits for whom. Run it on any host of the job, as its owner.

  PID       a PE of the job, or the process that started it; needed only if several jobs run here
  --once    print one view, and end
  --json    print each view as one line of JSON
)";

struct Request {
    bool once = false;
    bool json = false;
    std::optional<std::int64_t> process;
};

void list(const std::vector<LocalJob>& jobs, bool as_json) {
    std::vector<std::vector<std::string>> rows{{"PID", "PES", "HERE", "PROGRAM"}};
    std::vector<std::string> objects;
    for (const LocalJob& job : jobs) {
        const auto& row = rows.emplace_back(std::vector{concat(job.pes[0].process), concat(job.pes[0].label.pes),
                                                        concat(job.pes.size()), printable(job.program)});
        objects.push_back(
            json::object({{"pid", row[0]}, {"pes", row[1]}, {"here", row[2]}, {"program", json::string(row[3])}}));
    }
    std::cout << (as_json ? json::object({{"jobs", concat('[', joined(objects), ']')}})
                          : joined(table_lines(rows), "\n") + "\n\nSeveral jobs run here. Choose one with: oshtop PID")
              << '\n';
}

// Long lines are broken between words, so that they can be counted.
std::vector<std::string> wrapped(const std::vector<std::string>& lines, std::size_t width) {
    std::vector<std::string> short_lines;
    for (std::string line : lines) {
        for (std::size_t gap = 0;
             line.size() > width && (gap = line.rfind(' ', width)) != std::string::npos && gap > 4;) {
            short_lines.push_back(line.substr(0, gap));
            line = "    " + line.substr(gap + 1);
        }
        short_lines.push_back(line);
    }
    return short_lines;
}

void redraw(const View& view, const winsize& size) {
    std::vector<std::string> lines;
    for (std::size_t height = size.ws_row; lines.empty() || (lines.size() >= size.ws_row && height > 1);)
        lines = wrapped(screen_of(view, --height), size.ws_col - 1U);
    std::cout << "\033[H" << joined(lines, "\033[K\n") << "\033[K\n\033[J";
}

void watch(const LocalJob& job, const Request& request) {
    use_executable_of(job.pes[0].process);
    for (Seconds next = now();; sleep_for(std::max((next += 1) - now(), 0.1))) {
        View view{job.program, survey(job)};
        if (view.pes.empty() && request.once) throw Error("the job has ended.");
        if (view.pes.empty()) return void(std::cerr << "oshtop: the job has ended.\n");
        view.groups = groups_in(view);
        view.rails = rails_in(view);
        view.verdicts = verdicts_on(view);
        if (request.json)
            std::cout << json_of(view) << '\n';
        else if (winsize size{};
                 !request.once && ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 1 && size.ws_col > 1)
            redraw(view, size);
        else
            std::cout << joined(screen_of(view), "\n") << (request.once ? "\n" : "\n\n");
        if (!std::cout.flush() || request.once) return;
        next = std::max(next, now() - 1);
    }
}

int run(std::span<char*> words) {
    Request request;
    for (const std::string_view typed : words) {
        const std::string word = lowered(trimmed(typed));
        std::int64_t number = 0;
        const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number);
        if (word == "--help" || word == "-h") return std::cout << usage, 0;
        if (word == "--version") return std::cout << "oshtop (" PACKAGE_STRING ")\n", 0;
        if (word == "--once" || word == "--json")
            (word == "--once" ? request.once : request.json) = true;
        else if (error == std::errc() && !*end && number > 0 && !request.process)
            request.process = number;
        else
            return std::cerr << "oshtop: " << printable(shell_word(typed)) << " is neither an option nor the one PID.\n"
                             << usage,
                   2;
    }
    const std::vector<LocalJob> jobs = find_jobs(request.process);
    if (jobs.empty())
        throw Error("",
                    request.process ? concat("process ", *request.process, " is no PE, and has started none here")
                                    : "no job of yours runs on this host",
                    ". Run oshtop on a host of the job, as its owner, once shmem_init has returned.");
    jobs.size() > 1 ? list(jobs, request.json) : watch(jobs[0], request);
    return 0;
}

}  // namespace
}  // namespace railshmem::top

int main(int count, char** words) try {
    return railshmem::top::run({words + 1, words + count});
} catch (const std::exception& error) {
    std::cerr << "oshtop: " << railshmem::printable(error.what()) << '\n';
    return 1;
}
