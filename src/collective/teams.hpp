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
    bool is_destroyed = false;
};

class Teams {
public:
    // `node_of` names each PE's node, and `host` lists the PEs of this host. The memory behind a destroyed handle
    // is kept, so that its use can be told, and serves again after many others unless `reuses_handles` is false.
    Teams(std::vector<int> node_of, std::vector<int> host, bool reuses_handles);

    Team& world() { return world_; }
    Team& shared() { return shared_; }
    Team& node() { return node_; }
    // The whole job again, for finalize alone, so that a PE which leaves early cannot pass for one in a barrier.
    Group& finalize() { return finalize_; }

    Slots& slots() { return slots_; }
    [[nodiscard]] std::span<const int> node_of() const { return node_of_; }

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
    template <class T>
    T& add(std::list<T>& live, std::list<T>& destroyed, T item);
    void close_all(std::list<Context> contexts);

    bool reuses_handles_;
    std::vector<int> node_of_;
    std::vector<int> host_;
    Slots slots_;
    Team world_;
    Team shared_;
    Team node_;
    Group finalize_;

    std::mutex mutex_;
    std::list<Team> teams_;
    std::list<Context> contexts_;
    std::list<Team> destroyed_teams_;  // oldest first
    std::list<Context> destroyed_contexts_;
};

}  // namespace railshmem
