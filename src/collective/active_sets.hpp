// The deprecated active sets, as groups. A set's pSync serves only to agree on a slot, when it is first used.
#pragma once

#include <list>
#include <optional>

#include "base/spin_lock.hpp"
#include "collective/teams.hpp"

namespace railshmem {

struct ActiveSet {
    int start;
    int log_stride;
    int size;
    long* sync;  // part of the identity, since threads may use one set at once with different arrays

    bool operator==(const ActiveSet&) const = default;
};

class ActiveSets {
public:
    explicit ActiveSets(Teams& teams) : teams_(teams) {}

    // Runs a collective on the set's group.
    template <class Collective>
    void run(const ActiveSet& set, const Collective& collective) {
        if (Group* known = find(set)) return collective(*known);
        std::optional<Group> temporary;
        collective(create(set, temporary));
        if (temporary) teams_.slots().release(temporary->slot());
    }

private:
    // No call ends an active set, so only this many are kept. Later ones agree on a slot for each call.
    static constexpr std::size_t most_kept = 256;

    Group* find(const ActiveSet& set);
    Group& create(const ActiveSet& set, std::optional<Group>& temporary);

    Teams& teams_;
    SpinLock lock_;
    std::list<std::pair<ActiveSet, Group>> kept_;
};

}  // namespace railshmem
