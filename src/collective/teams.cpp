#include "collective/teams.hpp"

#include <algorithm>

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

// Takes the items that pass the test out of a list, so that they can be dealt with while the lock is not held.
template <class T, class Test>
std::list<T> extract(std::mutex& mutex, std::list<T>& items, Test test) {
    const std::lock_guard lock(mutex);
    std::list<T> taken;
    for (auto item = items.begin(); item != items.end();)
        test(*item) ? taken.splice(taken.end(), items, item++) : void(++item);
    return taken;
}

}  // namespace

Teams::Teams(std::vector<int> node_of, std::vector<int> host, bool reuses_handles)
    : reuses_handles_(reuses_handles),
      node_of_(std::move(node_of)),
      host_(std::move(host)),
      world_{{whole_job(), node_of_, Slots::world}},
      shared_{{is_mapped(host_.front()) && is_mapped(host_.back()) ? all_of(host_) : Members{routes.me, 1, 1}, node_of_,
               Slots::shared}},
      node_{{all_of(host_), node_of_, Slots::node}},
      finalize_(whole_job(), node_of_, Slots::finalize) {}

template <class T>
T& Teams::add(std::list<T>& live, std::list<T>& destroyed, T item) {
    const std::lock_guard lock(mutex_);
    if (!reuses_handles_ || destroyed.size() < 256) return live.emplace_back(std::move(item));
    live.splice(live.end(), destroyed, destroyed.begin());
    return live.back() = std::move(item);
}

void Teams::close_all(std::list<Context> contexts) {
    for (Context& context : contexts) {
        quiet(context);
        if (context.delays) routes.delayer->drop(context);
        if (context.streams) routes.network->close_streams(context.streams);
        context = {};
    }
    const std::lock_guard lock(mutex_);
    destroyed_contexts_.splice(destroyed_contexts_.end(), contexts);
}

bool Teams::split(Team& parent, const Members& members, int reserved_contexts, Team*& team) {
    const bool is_member = members.index_of(routes.me) >= 0;
    const auto slot = slots_.agree(parent.group.slot(), is_member, [&](Slots::Bids bids) {
        parent.group.combine_all(&bids, 1, reduction_by<AllBids, Slots::Bids>);
        return bids;
    });
    team = slot && is_member ? &add(teams_, destroyed_teams_, Team{{members, node_of_, *slot}, reserved_contexts})
                             : nullptr;
    return slot.has_value();
}

bool Teams::destroy(Team* team) {
    std::list<Team> found = extract(mutex_, teams_, [&](const Team& other) { return &other == team; });
    if (found.empty()) return false;
    requests->finish(team->group);
    close_all(extract(mutex_, contexts_, [&](const Context& context) { return context.team == team; }));
    slots_.release(team->group.slot());
    team->is_destroyed = true;
    const std::lock_guard lock(mutex_);
    destroyed_teams_.splice(destroyed_teams_.end(), found);
    return true;
}

Context* Teams::create_context(const Team& team, void* handle, bool is_exclusive) {
    const auto purpose = is_exclusive ? Purpose::exclusive : Purpose::shared;
    StreamSet* streams = routes.network ? routes.network->open_streams(purpose) : nullptr;
    Context context{streams, team.group.members(), handle, nullptr, !streams};
    if (routes.delayer) routes.delayer->adopt(context);
    return &add(contexts_, destroyed_contexts_, context);
}

void Teams::destroy(Context* context) {
    check_alive(*context);
    close_all(extract(mutex_, contexts_, [&](const Context& other) { return &other == context; }));
}

}  // namespace railshmem
