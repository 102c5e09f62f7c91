// How long this PE has waited for each lock, and held it.
#pragma once

#include <map>

#include "profile/longest.hpp"

namespace railshmem::profile {

struct Site;

class LockLog {
public:
    struct Use {
        const long* lock;
        const Site* site;  // that took it
        Nanoseconds waited = 0;
        Nanoseconds held = 0;
    };

    void asks(const long* lock, const Site* site) { enter(lock, site, &Use::waited); }
    void holds(const long* lock, const Site* site) { enter(lock, site, &Use::held); }
    void leaves(const long* lock) { enter(lock, nullptr, nullptr); }

    // Up to now.
    std::vector<Use> uses();

private:
    static constexpr std::size_t most_uses = 4096;

    struct Phase {
        Use* use;
        Nanoseconds Use::* total;
        Nanoseconds since;
    };

    void enter(const long* lock, const Site* site, Nanoseconds Use::* total);

    std::mutex mutex_;
    std::map<std::pair<const long*, const Site*>, Use> uses_;
    std::map<const long*, Phase> phases_;
};

}  // namespace railshmem::profile
