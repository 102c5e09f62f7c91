// The places in the program that accesses come from. Any PE can read another's.
#pragma once

#include <map>

#include "base/blob.hpp"
#include "races/job_state.hpp"

namespace railshmem::races {

struct Site {
    std::string routine;  // or such as "a load"
    CallPath path;

    void fields(auto& visit) { visit(routine, path); }
};

class Sites {
public:
    explicit Sites(PeState& own) : room_(own.sites) {}

    // 0 if there is no more room. `routine` is a constant.
    std::uint32_t number(const char* routine, const Stack& stack) {
        const std::lock_guard lock(mutex_);
        const std::pair key{routine, stack};
        if (const auto found = known_.find(key); found != known_.end()) return found->second;
        if (used_ == room_.size()) return 0;
        const std::string blob = to_blob(Site{routine, stack.path()});
        if (blob.size() > room_.size() - used_) return used_ = room_.size(), 0;
        blob.copy(&room_[used_], blob.size());
        return known_[key] = static_cast<std::uint32_t>(std::exchange(used_, used_ + blob.size()));
    }

    static Site read(const PeState& pe, std::uint32_t number) {
        if (number == 0) return {"an unknown routine", {}};
        return from_blob<Site>({&pe.sites[number], pe.sites.size() - number});
    }

private:
    std::span<char> room_;
    std::mutex mutex_;
    std::size_t used_ = 1;
    std::map<std::pair<const char*, Stack>, std::uint32_t> known_;
};

}  // namespace railshmem::races
