#include "network/link/peers.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace railshmem {
namespace {

Link* find_link(const Peer& peer, RailPair rails) {
    const auto found =
        std::find_if(peer.links.begin(), peer.links.end(), [&](const Link* link) { return link->rails == rails; });
    return found == peer.links.end() ? nullptr : *found;
}

std::uint64_t way_name(const Card& ours, const Card& theirs, RailPair rails) {
    return std::hash<std::string>()(ours.rails[rails.local].nic + ' ' + theirs.host + ' ' +
                                    theirs.rails[rails.remote].nic);
}

}  // namespace

RailSet duplicate_addresses(const Card& of, const Card& other) {
    RailSet duplicates = 0;
    for (std::size_t rail = 0; rail < of.rails.size() && of.host != other.host; ++rail)
        for (const RailCard& theirs : other.rails)
            if (theirs.address.is_ip() && theirs.address.bytes == of.rails[rail].address.bytes)
                duplicates |= RailSet{1} << rail;
    return duplicates;
}

std::string Job::describe(int pe) const { return concat("PE ", pe, " on ", directory.card(pe).host); }

Peer& Peers::meet(int pe, unsigned worker, const Card& card) {
    if (Peer* peer = find(pe, worker)) return *peer;
    const Card& mine = job_.card;
    if (card.provider != mine.provider)
        throw Error(
            "this PE uses provider ", mine.provider, " but ", job_.describe(pe), " uses ", card.provider,
            ". Give all hosts the same libfabric and LD_LIBRARY_PATH, or set SHMEM_OFI_PROVIDER to one that all have.");
    if (card.native_atomics != mine.native_atomics)
        throw Error("this PE and ", job_.describe(pe),
                    " carry out atomics differently. Give all PEs the same SHMEM_OFI_BATCH.");
    return peers_[key_of(pe, worker)] = {.token = card.token,
                                         .pe = pe,
                                         .host = static_cast<std::uint32_t>(std::hash<std::string>()(card.host)),
                                         .worker = static_cast<std::uint8_t>(worker),
                                         .regions = card.regions,
                                         .same_executable = card.executable == mine.executable};
}

Link& Peers::connect(Peer& peer, const Card& card, RailPair rails, std::string_view endpoint) {
    if (Link* link = find_link(peer, rails)) return *link;
    const RailCard& theirs = card.rails.at(rails.remote);
    Link& link = links_.emplace_back(
        Link{.peer = &peer,
             .rails = rails,
             .is_known = !must_greet_,
             .address = insert_(rails.local, peer.worker == 0 ? theirs.endpoint : std::string(endpoint)),
             .keys = theirs.keys});
    peer.links.push_back(&link);
    if (const auto known = ways_.find(way_name(job_.card, card, rails)); known != ways_.end())
        (link.way = &known->second)->links.push_back(&link);
    return link;
}

Way& Peers::way_of(Link& link) {
    if (link.way) return *link.way;
    const auto name_of = [&](const Link& one) {
        return way_name(job_.card, job_.directory.card(one.peer->pe), one.rails);
    };
    const std::uint64_t name = name_of(link);
    Way& way = ways_[name];
    way.name = name;
    for (Link& other : links_)
        if (!other.way && other.rails.local == link.rails.local && other.peer->host == link.peer->host &&
            name_of(other) == name)
            (other.way = &way)->links.push_back(&other);
    return way;
}

Side Peers::our_side(const Card& theirs, RailSet bad) const {
    return {job_.card.rails, bad | duplicate_addresses(job_.card, theirs), job_.is_routed};
}

Side Peers::their_side(const Card& theirs, RailSet bad) const {
    return {theirs.rails, bad | duplicate_addresses(theirs, job_.card)};
}

Peer& Peers::plan(int pe) try {
    const Card card = job_.directory.card(pe);
    Peer& peer = meet(pe, 0, card);
    const RailSet our_bad = job_.directory.bad_rails(job_.me);
    const RailSet their_bad = job_.directory.bad_rails(pe);
    const Side local = our_side(card, our_bad);
    const auto offset = static_cast<unsigned>(job_.me);
    std::vector<RailPair> pairs = pair_rails(local, their_side(card, their_bad), offset);
    if (pairs.empty())
        throw Error("no NIC of this PE reaches ", job_.describe(pe),
                    ". Give the hosts different addresses, or select other NICs with SHMEM_OFI_DOMAIN.");
    // A rail that was dead at start-up keeps its place, in case it comes back.
    if (job_.failover > 0 && (our_bad | their_bad) != 0) {
        for (const RailPair rails : pairs) connect(peer, card, rails);
        pairs = pair_rails(our_side(card), their_side(card), offset);
    }
    for (const RailPair rails : pairs) {
        Link& link = connect(peer, card, rails);
        link.is_assigned = true;
        std::swap(*std::find(peer.links.begin(), peer.links.end(), &link), peer.links[peer.path_count++]);
    }
    mark_bad_links(peer);
    if (std::any_of(peer.paths().begin(), peer.paths().end(),
                    [](const Link* path) { return path->state() != Way::State::up; })) {
        add_reserves(peer);
        arrange(peer);
    }
    if (job_.has_one_actor) {
        const auto home = pair_with_home_rail(local, {card.rails, their_bad}, offset);
        if (!home)
            throw Error("all atomics must enter ", job_.describe(pe),
                        " through its first NIC, which no NIC of this PE reaches. ",
                        "Set SHMEM_OFI_BATCH=on, so that its CPU carries them out.");
        peer.home = &connect(peer, card, *home);
    }
    return peer;
} catch (const std::exception& error) {
    fail(error.what());
}

void Peers::mark_bad_links(Peer& peer) {
    if (job_.failover == 0) return;
    const RailSet ours = job_.directory.bad_rails(job_.me);
    const RailSet theirs = job_.directory.bad_rails(peer.pe);
    for (Link* link : peer.links) {
        if ((link->way && link->way->changed != 0) || !((ours >> link->rails.local | theirs >> link->rails.remote) & 1))
            continue;
        way_of(*link).lose(Way::State::down, now(), job_.failover);
        born_down_.push_back(link->way);
    }
}

void Peers::add_reserves(Peer& peer) try {
    if (peer.worker != 0 || !is_at_hand(peer.pe) || std::exchange(peer.has_all_links, true)) return;
    const Card card = job_.directory.card(peer.pe);
    for (const RailPair rails : pair_every_rail(our_side(card), their_side(card))) connect(peer, card, rails);
    mark_bad_links(peer);
} catch (const std::exception& error) {
    fail(error.what());
}

std::vector<Link*> Peers::between(Peer& peer, RailSet ours, RailSet theirs) try {
    const Card card = job_.directory.card(peer.pe);
    const auto assigning = [](std::vector<RailCard> rails, RailSet wanted) {
        for (std::size_t rail = 0; rail < rails.size() && wanted != any_rail; ++rail)
            rails[rail].transmits = wanted >> rail & 1;
        return rails;
    };
    const std::array rails{assigning(job_.card.rails, ours), assigning(card.rails, theirs)};
    const Side local{rails[0], our_side(card, job_.directory.bad_rails(job_.me)).bad, job_.is_routed};
    const Side remote{rails[1], their_side(card, job_.directory.bad_rails(peer.pe)).bad};
    std::vector<Link*> links;
    for (const RailPair pair : pair_rails(local, remote, static_cast<unsigned>(job_.me)))
        links.push_back(&connect(peer, card, pair));
    return links;
} catch (const std::exception& error) {
    fail(error.what());
}

// In need, one other link serves. PEs take turns over the best of those.
void Peers::arrange(Peer& peer) const {
    if (peer.path_count == 0) return;
    auto& links = peer.links;
    const auto bring_forward = [&](auto test) {
        return std::stable_partition(links.begin(), links.end(), test) - links.begin();
    };
    auto count = bring_forward([](const Link* link) { return link->is_assigned && link->state() == Way::State::up; });
    const auto standing = [&](const Link* link) {
        return std::pair(link->state(), job_.card.rails[link->rails.local].is_last_resort);
    };
    if (count == 0) {
        const auto best = standing(*std::min_element(
            links.begin(), links.end(), [&](const Link* a, const Link* b) { return standing(a) < standing(b); }));
        const auto others = bring_forward([&](const Link* link) { return standing(link) == best; });
        std::sort(links.begin(), links.begin() + others,
                  [](const Link* a, const Link* b) { return a->rails.local < b->rails.local; });
        std::swap(links.front(), links[static_cast<std::size_t>(job_.me % others)]);
    }
    peer.path_count = static_cast<std::uint8_t>(std::max<std::ptrdiff_t>(count, 1));
    peer.favourite = nullptr;
    // Round-robin would otherwise give a link that returns all that it has missed.
    for (Link* link : links)
        if (link->past) link->past->dealt = {};
}

Link* Peers::find(int pe, unsigned worker, RailPair rails) {
    const Peer* peer = find(pe, worker);
    return peer ? find_link(*peer, rails) : nullptr;
}

Peer& Peers::target(int pe) {
    Peer* peer = find(pe, 0);
    return peer && peer->path_count > 0 ? *peer : plan(pe);
}

int Peers::gateway(std::uint32_t island, std::size_t ahead) const {
    const auto changed = gateways_.find(island);
    return job_.islands.gateway(island, ahead + (changed == gateways_.end() ? 0 : changed->second.changes));
}

// If one after another is silent, the fault is probably not theirs, so each is given longer.
bool Peers::change_gateway(std::uint32_t island, Seconds time) {
    if (!is_at_hand(gateway(island, 1))) return false;
    Gateway& gateway = gateways_[island];
    const Seconds patience = job_.gateway_patience;
    const Seconds tenure = time - gateway.changed;
    if (tenure < gateway.trial) return false;
    gateway = {gateway.changes + 1, time,
               tenure < 2 * gateway.trial ? std::min(2 * gateway.trial, 16 * patience) : patience};
    return true;
}

Link& Peers::link(int pe, unsigned worker, RailPair rails, std::string_view endpoint) try {
    if (Link* link = find(pe, worker, rails)) return *link;
    if (worker != 0 && endpoint.empty())
        throw Error("", job_.describe(pe), " sent from an unknown endpoint. Use one RailSHMEM version on all hosts.");
    const Card card = job_.directory.card(pe);
    return connect(meet(pe, worker, card), card, rails, endpoint);
} catch (const std::exception& error) {
    fail(error.what());
}

}  // namespace railshmem
