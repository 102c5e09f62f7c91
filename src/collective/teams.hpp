// All teams and contexts of this PE.
#pragma once

#include <list>
#include <mutex>

#include "collective/group.hpp"
#include "comm/context.hpp"

namespace railshmem {

struct Team {
    Group group;
    int reserved_contexts = 0;  // only reported back: contexts are never refused for want of a reservation
};

class Teams {
public:
    // `island_of` names each PE's island, and `host` lists the PEs of this host.
    Teams(std::vector<int> island_of, std::vector<int> host);

    Team& world() { return world_; }
    Team& shared() { return shared_; }
    Team& node() { return node_; }
    // The whole job again, for finalize alone, so that a PE which leaves early cannot pass for one in a barrier.
    Group& farewell() { return farewell_; }

    Slots& slots() { return slots_; }
    [[nodiscard]] std::span<const int> island_of() const { return island_of_; }

    // Collective over the parent, whose PEs may pass different sets that do not overlap. Returns false on all of them
    // if a PE has too many teams. `team` is null for a PE outside its set.
    bool split(Team& parent, const Members& members, int reserved_contexts, Team*& team);
    // Also destroys the team's contexts. Returns false for a team that split did not make.
    bool destroy(Team* team);

    // `is_exclusive`: one thread at a time will use it.
    Context* create_context(const Team& team, void* handle, bool is_exclusive);
    // Completes its operations first.
    void destroy(Context* context);

private:
    std::vector<int> island_of_;
    std::vector<int> host_;
    Slots slots_;
    Team world_;
    Team shared_;
    Team node_;
    Group farewell_;

    std::mutex mutex_;
    std::list<Team> teams_;
    std::list<Context> contexts_;
};

}  // namespace railshmem
