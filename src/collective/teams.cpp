#include "collective/teams.hpp"

#include <algorithm>

#include "collective/check.hpp"
#include "collective/requests.hpp"
#include "comm/delays.hpp"
#include "network/network.hpp"

namespace railshmem {
namespace {

struct AllBids {
    static Slots::Bids of(Slots::Bids a, Slots::Bids b) { return a.with(b); }
};

Members whole_job() { return {0, 1, static_cast<int>(routes.pes)}; }

Members all_of(const std::vector<int>& pes) { return {0, 1, static_cast<int>(pes.size()), pes}; }

}  // namespace

Teams::Teams(std::vector<int> node_of, std::vector<int> host, bool reuses_handles)
    : reuses_handles_(reuses_handles),
      node_of_(std::move(node_of)),
      host_(std::move(host)),
      world_{{whole_job(), node_of_, Slots::world, "SHMEM_TEAM_WORLD"}},
      shared_{{is_mapped(host_.front()) && is_mapped(host_.back()) ? all_of(host_) : Members{routes.me, 1, 1}, node_of_,
               Slots::shared, "SHMEM_TEAM_SHARED"}},
      node_{{all_of(host_), node_of_, Slots::node, "SHMEMX_TEAM_NODE"}},
      finalize_(whole_job(), node_of_, Slots::finalize, "SHMEM_TEAM_WORLD") {}

template <class T>
T& Teams::add(Handles<T>& handles, T item) {
    const std::lock_guard lock(mutex_);
    auto& [live, destroyed, places] = handles;
    if (reuses_handles_ && destroyed.size() >= 256) {
        live.splice(live.end(), destroyed, destroyed.begin());
        return live.back() = std::move(item);
    }
    const auto place = live.insert(live.end(), std::move(item));
    places.emplace(&*place, place);
    return *place;
}

// Takes a live one out, so that it can be dealt with while the lock is not held. Gives nothing for a stranger.
template <class T>
std::list<T> Teams::take(Handles<T>& handles, const T* item) {
    const std::lock_guard lock(mutex_);
    std::list<T> taken;
    if (const auto found = handles.places.find(item); found != handles.places.end())
        taken.splice(taken.end(), handles.live, found->second);
    return taken;
}

bool Teams::look_up_team(const void* handle) {
    const std::lock_guard lock(mutex_);
    if (!teams_.places.contains(handle)) return false;
    known_team(handle).store(handle, std::memory_order_relaxed);
    return true;
}

void Teams::close_all(std::list<Context> contexts) {
    for (Context& context : contexts) {
        quiet(context);
        if (context.delays) routes.delayer->drop(context);
        if (context.observed_as) routes.observer->drop(context);
        if (context.streams) routes.network->close_streams(context.streams);
        context = {};
    }
    const std::lock_guard lock(mutex_);
    contexts_.destroyed.splice(contexts_.destroyed.end(), contexts);
}

std::optional<std::uint32_t> Teams::agree_on_slot(Team& parent, bool is_member) {
    return slots_.agree(parent.group.slot(), is_member, [&](Slots::Bids bids) {
        observe_as_sync(parent.group, [&] { parent.group.combine_all(&bids, 1, reduction_by<AllBids, Slots::Bids>); });
        return bids;
    });
}

std::optional<Group> Teams::duplicate(Team& team, const char* name) {
    const auto slot = agree_on_slot(team, true);
    if (!slot) return {};
    return Group(team.group.members(), node_of_, *slot, name, Stack::here());
}

bool Teams::split(Team& parent, const Members& members, int reserved_contexts, Team*& team) {
    const bool is_member = members.index_of(routes.me) >= 0;
    const auto slot = agree_on_slot(parent, is_member);
    team = slot && is_member ? &add(teams_, Team{{members, node_of_, *slot, "team", Stack::here()}, reserved_contexts})
                             : nullptr;
    return slot.has_value();
}

bool Teams::destroy(Team* team) {
    std::list<Team> found = take(teams_, team);
    if (found.empty()) return false;
    requests->finish(team->group);
    std::list<Context> its_contexts;
    {
        const std::lock_guard lock(mutex_);
        for (auto each = contexts_.live.begin(); each != contexts_.live.end();)
            each->team == team ? its_contexts.splice(its_contexts.end(), contexts_.live, each++) : void(++each);
    }
    close_all(std::move(its_contexts));
    slots_.release(team->group.slot());
    team->is_destroyed = true;
    const std::lock_guard lock(mutex_);
    teams_.destroyed.splice(teams_.destroyed.end(), found);
    return true;
}

Context* Teams::create_context(const Team& team, void* handle, bool is_exclusive) {
    const auto purpose = is_exclusive ? Purpose::exclusive : Purpose::shared;
    StreamSet* streams = routes.network ? routes.network->open_streams(purpose) : nullptr;
    Context context{streams, team.group.members(), handle, nullptr, !streams};
    if (routes.delayer) routes.delayer->adopt(context);
    if (routes.observer) routes.observer->adopt(context);
    return &add(contexts_, context);
}

void Teams::destroy(Context* context) {
    check_alive(*context);
    close_all(take(contexts_, context));
}

}  // namespace railshmem
