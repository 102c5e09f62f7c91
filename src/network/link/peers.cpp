#include "network/link/peers.hpp"

#include <algorithm>

namespace railshmem {

RailSet duplicate_addresses(const PeerInfo& of, const PeerInfo& other) {
    RailSet duplicates = 0;
    for (std::size_t rail = 0; rail < of.rails.size() && of.host != other.host; ++rail)
        for (const RailInfo& theirs : other.rails)
            if (theirs.address.is_ip() && theirs.address.bytes == of.rails[rail].address.bytes)
                duplicates |= RailSet{1} << rail;
    return duplicates;
}

Link& Peers::add_link(Peer& peer, RailPair rails) {
    for (Link* link : peer.links)
        if (link->rails == rails) return *link;
    Link& link = links_.emplace_back(Link{.peer = &peer, .rails = rails});
    link.connection.id = static_cast<std::uint32_t>(by_id_.size());
    by_id_.push_back(&link);
    return *peer.links.emplace_back(&link);
}

Link& Peers::link(int pe, unsigned worker, RailPair rails, std::uint64_t token) {
    Peer& peer = peers_[key_of(pe, worker)];
    peer.pe = pe;
    peer.worker = static_cast<std::uint8_t>(worker);
    peer.token = token;
    Link& link = add_link(peer, rails);
    if (peer.usable_count > 0 && link.keys.empty()) describe_links(peer, job_.directory.info(pe));
    return link;
}

// A rail that was dead at start-up keeps its links, in case it comes back.
void Peers::describe_links(Peer& peer, const PeerInfo& info) {
    const RailSet our_bad = job_.directory.bad_rails(job_.me);
    const RailSet their_bad = job_.directory.bad_rails(peer.pe);
    for (Link* link : peer.links) {
        if (!link->keys.empty()) continue;
        link->keys = info.rails.at(link->rails.remote).keys;
        if (((our_bad >> link->rails.local | their_bad >> link->rails.remote) & 1) == 0) continue;
        link->health = Link::Health::down;
        born_down_.push_back(link);
    }
}

Side Peers::our_side(const PeerInfo& theirs, RailSet bad) const {
    return {job_.info.rails, bad | duplicate_addresses(job_.info, theirs), job_.is_routed};
}

Side Peers::their_side(const PeerInfo& theirs, RailSet bad) const {
    return {theirs.rails, bad | duplicate_addresses(theirs, job_.info)};
}

Peer& Peers::plan(int pe) try {
    const PeerInfo info = job_.directory.info(pe);
    if (info.provider != job_.info.provider)
        throw Error(
            "this PE uses provider ", job_.info.provider, " but ", job_.describe(pe), " uses ", info.provider,
            ". Give all hosts the same libfabric and LD_LIBRARY_PATH, or set SHMEM_OFI_PROVIDER to one that all have.");
    if (info.native_atomics != job_.info.native_atomics)
        throw Error("this PE and ", job_.describe(pe),
                    " carry out atomics differently. Give all PEs the same SHMEM_OFI_BATCH.");
    Peer& peer = peers_[key_of(pe, 0)];
    peer.pe = pe;
    peer.token = info.token;
    peer.regions = info.regions;
    peer.same_executable = info.executable == job_.info.executable;

    const RailSet our_bad = job_.directory.bad_rails(job_.me);
    const RailSet their_bad = job_.directory.bad_rails(pe);
    const Side local = our_side(info, our_bad);
    const auto offset = static_cast<unsigned>(job_.me);
    std::vector<RailPair> pairs = pair_rails(local, their_side(info, their_bad), offset);
    if (pairs.empty())
        throw Error("no NIC of this PE reaches ", job_.describe(pe),
                    ". Give the hosts different addresses, or select other NICs with SHMEM_OFI_DOMAIN.");
    if (job_.failover > 0 && (our_bad | their_bad) != 0) {
        for (const RailPair rails : pairs) add_link(peer, rails);
        pairs = pair_rails(our_side(info), their_side(info), offset);
    }
    for (const RailPair rails : pairs) {
        Link& link = add_link(peer, rails);
        link.is_assigned = true;
        std::swap(*std::find(peer.links.begin(), peer.links.end(), &link), peer.links[peer.usable_count++]);
    }
    if (job_.has_one_actor) {
        const auto home = pair_with_home_rail(local, {info.rails, their_bad}, offset);
        if (!home)
            throw Error("all atomics must enter ", job_.describe(pe),
                        " through its first NIC, which no NIC of this PE reaches. ",
                        "Set SHMEM_OFI_BATCH=on, so that its CPU carries them out.");
        peer.home = &add_link(peer, *home);
    }
    describe_links(peer, info);
    arrange(peer);
    return peer;
} catch (const std::exception& error) {
    fail(error.what());
}

void Peers::add_reserves(Peer& peer) {
    if (std::exchange(peer.has_all_links, true)) return;
    const PeerInfo info = job_.directory.info(peer.pe);
    for (const RailPair rails : pair_every_rail(our_side(info), their_side(info))) add_link(peer, rails);
    describe_links(peer, info);
}

std::vector<Link*> Peers::between(Peer& peer, RailSet ours, RailSet theirs) {
    const PeerInfo info = job_.directory.info(peer.pe);
    const auto assigning = [](std::vector<RailInfo> rails, RailSet wanted) {
        for (std::size_t rail = 0; rail < rails.size() && wanted != any_rail; ++rail)
            rails[rail].transmits = wanted >> rail & 1;
        return rails;
    };
    const std::array rails{assigning(job_.info.rails, ours), assigning(info.rails, theirs)};
    const Side local{rails[0], our_side(info, job_.directory.bad_rails(job_.me)).bad, job_.is_routed};
    const Side remote{rails[1], their_side(info, job_.directory.bad_rails(peer.pe)).bad};
    std::vector<Link*> links;
    for (const RailPair pair : pair_rails(local, remote, static_cast<unsigned>(job_.me)))
        links.push_back(&add_link(peer, pair));
    describe_links(peer, info);
    return links;
}

// In need, one other link serves. PEs take turns over the best of those.
void Peers::arrange(Peer& peer) {
    auto& links = peer.links;
    const auto bring_forward = [&](auto test) {
        return std::stable_partition(links.begin(), links.end(), test) - links.begin();
    };
    const auto count =
        bring_forward([](const Link* link) { return link->is_assigned && link->health == Link::Health::up; });
    if (count == 0) {
        add_reserves(peer);
        const auto standing = [&](const Link* link) {
            return std::pair(link->health, job_.info.rails[link->rails.local].is_last_resort);
        };
        const auto best = standing(*std::min_element(
            links.begin(), links.end(), [&](const Link* a, const Link* b) { return standing(a) < standing(b); }));
        const auto others = bring_forward([&](const Link* link) { return standing(link) == best; });
        std::sort(links.begin(), links.begin() + others,
                  [](const Link* a, const Link* b) { return a->rails.local < b->rails.local; });
        std::swap(links.front(), links[static_cast<std::size_t>(job_.me % others)]);
    }
    peer.usable_count = static_cast<std::uint8_t>(std::max<std::ptrdiff_t>(count, 1));
    peer.next = count > 1 ? nullptr : links.front();
    peer.favourite = nullptr;
    peer.times_next = false;
    // Round-robin would otherwise give a link that returns all that it has missed.
    for (Link* link : links) link->dealt = {};
}

}  // namespace railshmem
