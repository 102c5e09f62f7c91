#include "profile/locks.hpp"

#include <utility>

namespace railshmem::profile {

void LockLog::enter(const long* lock, const Site* site, Nanoseconds Use::* total) {
    const Nanoseconds time = clock_now();
    const std::lock_guard guard(mutex_);
    const auto found = phases_.find(lock);
    if (found != phases_.end() && found->second.use)
        found->second.use->*found->second.total += time - found->second.since;
    if (site && (uses_.size() < most_uses || uses_.contains({lock, site})))
        phases_[lock] = {&uses_.try_emplace({lock, site}, Use{lock, site}).first->second, total, time};
    else if (found != phases_.end())
        found->second.use = nullptr;
}

std::vector<LockLog::Use> LockLog::uses() {
    const Nanoseconds time = clock_now();
    const std::lock_guard guard(mutex_);
    for (auto& [lock, phase] : phases_)
        if (phase.use) phase.use->*phase.total += time - std::exchange(phase.since, time);
    std::vector<Use> all;
    all.reserve(uses_.size());
    for (const auto& entry : uses_) all.push_back(entry.second);
    return all;
}

}  // namespace railshmem::profile
