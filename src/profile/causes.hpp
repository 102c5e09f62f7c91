// Finds who kept the others waiting: the holder of a lock, and the sender of a signal.
#pragma once

#include <map>

#include "profile/summary.hpp"

namespace railshmem::profile {

class Causes {
public:
    struct Lock {
        std::string name;
        Nanoseconds waited = 0;  // by all PEs
        int holder = -1;         // that held it longest
        Nanoseconds held = 0;
        Place taken{};  // where that one did so for longest
    };
    struct Sender {
        Place place;  // of the wait
        std::string signal;
        int pe = 0;
        Nanoseconds waited = 0;
    };

    void add(int pe, const Summary& summary);

    // The few that were waited for longest.
    [[nodiscard]] std::vector<Lock> locks() const;
    [[nodiscard]] std::vector<Sender> senders() const;

private:
    struct Wait {
        int pe;
        Summary::Signal span;
        Place place;
    };

    std::map<std::uint64_t, std::string> names_;
    std::map<std::uint64_t, Lock> locks_;
    std::map<std::pair<int, std::uint64_t>, std::vector<std::pair<Nanoseconds, int>>> sends_;  // by target and word
    std::vector<Wait> waits_;
};

}  // namespace railshmem::profile
