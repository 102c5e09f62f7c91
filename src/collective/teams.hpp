// All teams and contexts of this PE.
#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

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
    // Collective. A group of the same members with a slot of its own, or nothing on all of them.
    std::optional<Group> duplicate(Team& team, const char* name);
    // Whether a split made it, be it destroyed since or not.
    bool is_team(const void* handle) {
        return known_team(handle).load(std::memory_order_relaxed) == handle || look_up_team(handle);
    }
    // Also destroys the team's contexts. Returns false for a team that split did not make.
    bool destroy(Team* team);

    // `is_exclusive`: one thread at a time will use it.
    Context* create_context(const Team& team, void* handle, bool is_exclusive);
    // Completes its operations first.
    void destroy(Context* context);

private:
    template <class T>
    struct Handles {
        std::list<T> live;
        std::list<T> destroyed;  // oldest first
        std::unordered_map<const void*, typename std::list<T>::iterator> places;
    };

    template <class T>
    T& add(Handles<T>& handles, T item);
    template <class T>
    std::list<T> take(Handles<T>& handles, const T* item);
    std::atomic<const void*>& known_team(const void* handle) {
        return known_teams_[reinterpret_cast<std::uintptr_t>(handle) % known_teams_.size()];
    }
    std::optional<std::uint32_t> agree_on_slot(Team& parent, bool is_member);
    bool look_up_team(const void* handle);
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
    Handles<Team> teams_;
    Handles<Context> contexts_;
    std::array<std::atomic<const void*>, 251> known_teams_{};  // so that most calls need no lock
};

}  // namespace railshmem
