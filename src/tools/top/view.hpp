// What oshtop makes of the statuses of a job's PEs.
#pragma once

#include <map>

#include "base/printable.hpp"
#include "base/text.hpp"
#include "tools/top/jobs.hpp"

namespace railshmem::top {

// PEs that are doing the same.
struct PeGroup {
    // Such as "in shmem_barrier_all at solver.c:88 for 41 s".
    [[nodiscard]] std::string text() const;

    const char* state = "";  // "waiting", "polling", "working", "outside", "stopped", "silent" or "unknown"
    std::vector<int> pes{};
    Seconds least = 0;  // for how long
    Seconds most = 0;

    // Of a wait.
    std::string routine{};
    SourceLine call{};
    std::string awaited{};
    std::string team{};
    Awaited::Kind kind = Awaited::Kind::peer;
    std::vector<int> blockers{};  // the PEs that have to act, as far as is known
    bool is_in_background = false;
};

struct RailView {
    std::string host;
    std::string nic;
    double rate = 0;
    std::uint64_t failures = 0;
    unsigned links_down = 0;
    unsigned links_slow = 0;
};

struct Verdict {
    const char* kind;
    std::vector<int> pes;  // that it blames
    std::string text;
};

struct View {
    // "PE 5 on host2", or only the PEs if they are on several hosts.
    [[nodiscard]] std::string name(const std::vector<int>& numbers) const;
    [[nodiscard]] const Pe& pe(int number) const { return pes.at(static_cast<std::size_t>(number)); }

    std::string program;
    std::vector<Pe> pes;
    std::vector<PeGroup> groups{};
    std::vector<RailView> rails{};
    std::vector<Verdict> verdicts{};
};

std::vector<PeGroup> groups_in(const View& view);
std::vector<RailView> rails_in(const View& view);
// The likeliest cause comes first. It needs the groups.
std::vector<Verdict> verdicts_on(const View& view);

// With a height, the longer lists are cut to fit.
std::vector<std::string> screen_of(const View& view, std::size_t height = SIZE_MAX);
std::string json_of(const View& view);

}  // namespace railshmem::top
