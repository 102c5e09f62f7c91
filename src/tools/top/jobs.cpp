#include "tools/top/jobs.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>

#include "base/blob.hpp"

namespace railshmem::top {
namespace {

namespace fs = std::filesystem;

// A PE writes its status twice a second.
constexpr Seconds stopped_after = 2;
// A question may have to wait until a failed link is given up.
constexpr Seconds silent_after = 3.5;
constexpr Seconds asking_period = 0.7;

// The board of another process. It is read by system calls, since that process decides the file's size.
class OpenBoard {
public:
    OpenBoard(std::int64_t process, int descriptor) {
        const std::string path = concat("/proc/", process, "/fd/", descriptor);
        std::error_code gone;
        if (fs::read_symlink(path, gone).native().starts_with("/memfd:railshmem-teams"))
            file_ = Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
    }

    [[nodiscard]] Board::Label label() const { return read<Board::Label>(offsetof(Board, label)); }
    [[nodiscard]] std::optional<PeStatus> own_status() const { return status_in(offsetof(Board, status)); }
    [[nodiscard]] std::optional<PeStatus> status_of(int pe) const { return status_in(inbox(pe)); }
    [[nodiscard]] std::uint64_t tag_of(int pe) const { return read<std::uint64_t>(inbox(pe) + offsetof(Page, tag)); }

    // Returns the tag of the answers.
    [[nodiscard]] std::uint64_t ask() const {
        const std::uint64_t tag = read<std::uint64_t>(offsetof(Board, survey)) + 1;
        return pwrite(file_.get(), &tag, sizeof tag, Board::offset + offsetof(Board, survey)) > 0 ? tag : UINT64_MAX;
    }

private:
    static std::size_t inbox(int pe) {
        return sizeof(Board) + static_cast<std::size_t>(pe) * sizeof(Board::Inbox) + offsetof(Board::Inbox, status);
    }
    template <class T>
    [[nodiscard]] T read(std::size_t offset) const {
        T value{};
        return pread(file_.get(), &value, sizeof value, static_cast<off_t>(Board::offset + offset)) > 0 ? value : T{};
    }
    [[nodiscard]] std::optional<PeStatus> status_in(std::size_t offset) const {
        for (int tries = 0; tries < 3; ++tries)
            if (const std::optional<std::string> blob = read<Page>(offset).read()) return from_blob<PeStatus>(*blob);
        return {};
    }

    Descriptor file_;
};

std::vector<std::int64_t> numbers_in(const fs::path& folder) {
    std::vector<std::int64_t> numbers;
    std::error_code gone;
    for (fs::directory_iterator entry(folder, gone); entry != fs::directory_iterator(); entry.increment(gone))
        if (const std::string name = entry->path().filename(); std::isdigit(name[0]))
            numbers.push_back(std::stoll(name));
    return numbers;
}

std::string line_of(std::int64_t process, const char* file, std::string_view start = "") {
    std::ifstream lines(concat("/proc/", process, '/', file));
    for (std::string line; std::getline(lines, line);)
        if (line.starts_with(start)) return line.substr(start.size());
    return {};
}

bool descends_from(std::int64_t process, std::int64_t ancestor) {
    while (process != ancestor && process > 0) process = std::atoll(line_of(process, "status", "PPid:").c_str());
    return process == ancestor;
}

std::optional<LocalPe> pe_in(std::int64_t process) {
    for (const std::int64_t number : numbers_in(concat("/proc/", process, "/fd"))) {
        const OpenBoard board(process, static_cast<int>(number));
        const Board::Label label = board.label();
        if (label.format != Board::present_format || label.pe < 0 || label.pe >= label.pes) continue;
        if (const auto status = board.own_status()) return LocalPe{process, static_cast<int>(number), label, *status};
    }
    return {};
}

Pe judged(PeStatus status) {
    const bool is_stopped = status.read - status.written > stopped_after;
    return {std::move(status), is_stopped ? Pe::State::stopped : Pe::State::live};
}

// Returns false if that PE did not ask, as when it has just been stopped.
bool ask_through(const OpenBoard& board, int asker, std::vector<Pe>& pes) {
    const std::uint64_t tag = board.ask();
    const Seconds start = now();
    const auto count = static_cast<int>(pes.size());
    Seconds asked = start;
    for (int first_missing = 0; first_missing < count && now() - start < silent_after;) {
        sleep_for(0.01);
        while (first_missing < count && board.tag_of(first_missing) >= tag) ++first_missing;
        if (now() - asked < asking_period) continue;
        if (now() - start > stopped_after && board.tag_of(asker) < tag) return false;
        (void)board.ask();
        asked = now();
    }
    for (int number = 0; number < count; ++number) {
        const bool has_answered = board.tag_of(number) >= tag;
        const PeStatus status = board.status_of(number).value_or(PeStatus{});
        pes[static_cast<std::size_t>(number)] =
            has_answered && status.written != 0 ? judged(status) : Pe{{status.host}, Pe::State::silent};
    }
    return true;
}

}  // namespace

std::vector<LocalJob> find_jobs(std::optional<std::int64_t> process) {
    if (process && access(concat("/proc/", *process).c_str(), F_OK) != 0)
        throw Error("there is no process ", *process, " on this host. Run oshtop alone to find a job.");
    if (process && access(concat("/proc/", *process, "/fd").c_str(), R_OK) != 0)
        throw Error("process ", *process, " belongs to another user. Run oshtop as the job's owner.");
    std::map<std::uint64_t, LocalJob> jobs;
    for (const std::int64_t one : numbers_in("/proc"))
        if (std::optional<LocalPe> pe = pe_in(one)) jobs[pe->label.job].pes.push_back(std::move(*pe));

    std::vector<LocalJob> found;
    for (auto& [number, job] : jobs) {
        std::vector<LocalPe>& pes = job.pes;
        if (process && std::none_of(pes.begin(), pes.end(),
                                    [&](const LocalPe& pe) { return descends_from(pe.process, *process); }))
            continue;
        // A child of a PE has its descriptors too. Containers that share our processes may be other hosts to the job.
        const auto prefer = [&](const auto& test) {
            if (std::any_of(pes.begin(), pes.end(), test)) std::erase_if(pes, std::not_fn(test));
        };
        prefer([](const LocalPe& pe) { return pe.process == pe.status.process; });
        prefer([here = host_name()](const LocalPe& pe) { return pe.status.host == here; });
        std::error_code gone;
        job.program = fs::read_symlink(concat("/proc/", pes.front().process, "/exe"), gone).filename();
        found.push_back(std::move(job));
    }
    return found;
}

std::vector<Pe> survey(const LocalJob& job) {
    std::vector<Pe> pes;
    std::vector<const LocalPe*> askers;
    for (const LocalPe& local : job.pes) {
        const OpenBoard board(local.process, local.descriptor);
        std::optional<PeStatus> status = board.label().job == local.label.job ? board.own_status() : std::nullopt;
        if (!status) continue;
        pes.resize(static_cast<std::size_t>(job.pes.front().label.pes));
        status->read = now();
        const Pe& pe = pes.at(static_cast<std::size_t>(local.label.pe)) = judged(*status);
        const char state = trimmed(line_of(local.process, "status", "State:") + '?').front();
        if (pe.is_live() && state != 'T' && state != 't' && askers.size() < 2) askers.push_back(&local);
    }
    if (job.pes.size() == pes.size()) return pes;
    for (const LocalPe* asker : askers)
        if (ask_through(OpenBoard(asker->process, asker->descriptor), asker->label.pe, pes)) break;
    const auto is_there = [](const LocalPe& pe) {
        return OpenBoard(pe.process, pe.descriptor).label().job == pe.label.job;
    };
    return std::any_of(job.pes.begin(), job.pes.end(), is_there) ? pes : std::vector<Pe>();
}

}  // namespace railshmem::top
