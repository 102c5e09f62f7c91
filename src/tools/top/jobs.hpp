// Finds the jobs of this host, and asks one for the status of all its PEs.
#pragma once

#include "runtime/board.hpp"
#include "runtime/pe_status.hpp"

namespace railshmem::top {

// A PE that runs here.
struct LocalPe {
    std::int64_t process;
    int descriptor;  // its own, of its scratch segment
    Board::Label label;
    PeStatus status;
};

struct LocalJob {
    std::string program;
    std::vector<LocalPe> pes;
};

// Those that we may read. With a process, only the job that it is a PE of, or those that it has started. Throws Error.
std::vector<LocalJob> find_jobs(std::optional<std::int64_t> process);

struct Pe : PeStatus {
    enum class State : std::uint8_t { live, stopped, silent, unknown };

    [[nodiscard]] bool is_live() const { return state == State::live; }
    [[nodiscard]] Seconds length_of(const WaitReport& wait) const { return written - wait.since; }

    State state = State::unknown;  // if no PE here could ask for it
};

// By number. Empty once the job has ended.
std::vector<Pe> survey(const LocalJob& job);

}  // namespace railshmem::top
