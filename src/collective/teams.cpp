#include "collective/teams.hpp"

#include <algorithm>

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

void close_all(const std::list<Context>& contexts) {
    order_stores<std::memory_order_seq_cst>();
    for (const Context& context : contexts)
        if (context.channel) routes.network->close_channel(context.channel);
}

}  // namespace

Teams::Teams(std::vector<int> island_of, std::vector<int> host)
    : island_of_(std::move(island_of)),
      host_(std::move(host)),
      world_{{whole_job(), island_of_, Slots::world}},
      shared_{{is_mapped(host_.front()) && is_mapped(host_.back()) ? all_of(host_) : Members{routes.me, 1, 1},
               island_of_, Slots::shared}},
      node_{{all_of(host_), island_of_, Slots::node}},
      farewell_(whole_job(), island_of_, Slots::farewell) {}

bool Teams::split(Team& parent, const Members& members, int reserved_contexts, Team*& team) {
    const bool is_member = members.index_of(routes.me) >= 0;
    const auto slot = slots_.agree(parent.group.slot(), is_member, [&](Slots::Bids bids) {
        parent.group.combine_all(&bids, 1, reduction_by<AllBids, Slots::Bids>);
        return bids;
    });
    const std::lock_guard lock(mutex_);
    team = slot && is_member ? &teams_.emplace_back(Team{{members, island_of_, *slot}, reserved_contexts}) : nullptr;
    return slot.has_value();
}

bool Teams::destroy(Team* team) {
    const std::list<Team> found = extract(mutex_, teams_, [&](const Team& other) { return &other == team; });
    if (found.empty()) return false;
    close_all(extract(mutex_, contexts_, [&](const Context& context) { return context.team == team; }));
    slots_.release(team->group.slot());
    return true;
}

Context* Teams::create_context(const Team& team, void* handle, bool is_exclusive) {
    const auto purpose = is_exclusive ? Crew::Purpose::exclusive : Crew::Purpose::shared;
    Channel* channel = routes.network ? routes.network->open_channel(purpose) : nullptr;
    const std::lock_guard lock(mutex_);
    return &contexts_.emplace_back(Context{channel, team.group.members(), handle});
}

void Teams::destroy(Context* context) {
    close_all(extract(mutex_, contexts_, [&](const Context& other) { return &other == context; }));
}

}  // namespace railshmem
