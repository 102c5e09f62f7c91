#include "network/peers.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace railshmem {
namespace {

std::size_t find_link(const Peer& peer, RailPair rails) {
    const auto found =
        std::find_if(peer.links.begin(), peer.links.end(), [&](const Link& link) { return link.rails == rails; });
    return static_cast<std::size_t>(found - peer.links.begin());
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

Peers::Peers(int me, int pes, const Card& mine, const Directory& directory, Insert insert, bool one_actor)
    : me_(me),
      mine_(mine),
      directory_(directory),
      insert_(std::move(insert)),
      one_actor_(one_actor),
      peers_(static_cast<std::size_t>(pes)) {}

std::string Peers::describe(int pe) const { return concat("PE ", pe, " on ", directory_.card(pe).host); }

Peer& Peers::meet(int pe, const Card& card) {
    std::unique_ptr<Peer>& peer = peers_[static_cast<std::size_t>(pe)];
    if (peer) return *peer;
    if (card.provider != mine_.provider)
        throw Error(
            "this PE uses provider ", mine_.provider, " but ", describe(pe), " uses ", card.provider,
            ". Give all hosts the same libfabric and LD_LIBRARY_PATH, or set SHMEM_OFI_PROVIDER to one that all have.");
    if (card.native_atomics != mine_.native_atomics)
        throw Error("this PE and ", describe(pe),
                    " carry out atomics differently. Give all PEs the same SHMEM_OFI_BATCH.");
    peer = std::make_unique<Peer>(
        Peer{.links = {}, .token = card.token, .pe = pe, .same_executable = card.executable == mine_.executable});
    return *peer;
}

std::size_t Peers::connect(Peer& peer, const Card& card, RailPair rails) {
    const std::size_t index = find_link(peer, rails);
    if (index == peer.links.size()) {
        const RailCard& theirs = card.rails.at(rails.remote);
        peer.links.push_back({.rails = rails, .address = insert_(rails.local, theirs.endpoint), .keys = theirs.keys});
    }
    return index;
}

Peer& Peers::plan(int pe) try {
    const Card card = directory_.card(pe);
    Peer& peer = meet(pe, card);
    const Side local{mine_.rails, directory_.bad_rails(me_) | duplicate_addresses(mine_, card)};
    const Side remote{card.rails, directory_.bad_rails(pe) | duplicate_addresses(card, mine_)};
    const auto offset = static_cast<unsigned>(me_);
    const std::vector<RailPair> pairs = pair_rails(local, remote, offset);
    if (pairs.empty())
        throw Error("no NIC of this PE reaches ", describe(pe),
                    ". Give the hosts different addresses, or select other NICs with SHMEM_OFI_DOMAIN.");
    peer.links.reserve(pairs.size());
    for (const RailPair rails : pairs) {
        const std::size_t index = connect(peer, card, rails);
        std::swap(peer.links[index], peer.links[peer.paths++]);
    }
    if (one_actor_) {
        const auto home = pair_with_home_rail(local, {card.rails, directory_.bad_rails(pe)}, offset);
        if (!home)
            throw Error("all atomics must enter ", describe(pe),
                        " through its first NIC, which no NIC of this PE reaches. ",
                        "Set SHMEM_OFI_BATCH=on, so that its CPU carries them out.");
        peer.home_link = static_cast<std::uint16_t>(connect(peer, card, *home));
    }
    return peer;
} catch (const std::exception& error) {
    fail(error.what());
}

std::pair<const Peer&, const Link&> Peers::link(int pe, RailPair rails) try {
    if (const Peer* peer = peers_[static_cast<std::size_t>(pe)].get())
        if (const std::size_t index = find_link(*peer, rails); index < peer->links.size())
            return {*peer, peer->links[index]};
    const Card card = directory_.card(pe);
    Peer& peer = meet(pe, card);
    const std::size_t index = connect(peer, card, rails);
    return {peer, peer.links[index]};
} catch (const std::exception& error) {
    fail(error.what());
}

void Peers::link_all_rails(int pe) {
    const Card card = directory_.card(pe);
    for (std::size_t local = 0; local < mine_.rails.size(); ++local)
        for (std::size_t remote = 0; remote < card.rails.size(); ++remote)
            connect(meet(pe, card), card, {static_cast<std::uint8_t>(local), static_cast<std::uint8_t>(remote)});
}

}  // namespace railshmem
