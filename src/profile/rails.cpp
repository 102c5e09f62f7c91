#include "profile/rails.hpp"

#include <pshmem.h>

#include <array>
#include <utility>

namespace railshmem::profile {

void RailLog::sample(Nanoseconds time) {
    using Incident = RailHistory::Incident::Kind;
    int is_initialized = 0;
    pshmem_query_initialized(&is_initialized);
    const std::lock_guard lock(mutex_);
    std::array<shmemx_rail_t, 64> present;
    const int count = is_initialized ? shmemx_query_rails(present.data(), present.size(), sizeof present[0]) : 0;
    bool has_thinned = false;
    for (std::size_t index = 0; index < std::min<std::size_t>(std::max(count, 0), present.size()); ++index) {
        const shmemx_rail_t& now = present[index];
        if (index == rails_.size()) rails_.push_back({.name = now.device, .points = {{0, 0}}});
        RailHistory& rail = rails_[index];
        const auto note = [&](Incident kind, auto& total, auto latest) {
            if (const auto more = latest - std::exchange(total, latest);
                more != 0 && rail.incidents.size() < most_points)
                rail.incidents.push_back({kind, time, kind == Incident::pause ? static_cast<Nanoseconds>(more) : 0});
        };
        note(Incident::pause, rail.paused, static_cast<Nanoseconds>(now.seconds_paused * 1e9));
        note(Incident::failure, rail.failures, now.failures - now.slowdowns);
        note(Incident::slowdown, rail.slowdowns, now.slowdowns);
        note(Incident::comeback, rail.returns, now.returns);
        rail.sent = now.bytes_sent;
        rail.fetched = now.bytes_fetched;
        if (time - rail.points.back().time >= period_) rail.points.push_back({time, rail.sent + rail.fetched});
        if (rail.points.size() < most_points) continue;
        for (std::size_t n = 1; n < most_points / 2; ++n) rail.points[n] = rail.points[2 * n];
        rail.points.resize(most_points / 2);
        has_thinned = true;
    }
    if (has_thinned) period_ = time / static_cast<Nanoseconds>(most_points / 2);
}

std::vector<RailHistory> RailLog::histories(Nanoseconds time) {
    sample(time);
    const std::lock_guard lock(mutex_);
    std::vector<RailHistory> all = rails_;
    for (RailHistory& rail : all)
        if (rail.points.back().time < time) rail.points.push_back({time, rail.sent + rail.fetched});
    return all;
}

}  // namespace railshmem::profile
