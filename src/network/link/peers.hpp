// What one worker knows of other PEs. It learns of each when it first needs to, so a PE pays only for whom it talks to.
#pragma once

#include <deque>

#include "base/containers.hpp"
#include "network/link/job.hpp"

namespace railshmem {

// A problem with what a peer has published ends the job.
class Peers {
public:
    explicit Peers(const Job& job) : job_(job) {}

    // The peer, with the links that we transmit on. Null while the launcher has yet to tell of it.
    Peer* target(int pe) {
        Peer* peer = peers_.find(key_of(pe, 0));
        return peer && peer->usable_count > 0 ? peer : job_.directory.is_at_hand(pe) ? &plan(pe) : nullptr;
    }

    // The link between two given rails, which is made if need be. The launcher is not asked.
    Link& link(int pe, unsigned worker, RailPair rails, std::uint64_t token);
    // Null if there is none with that id.
    [[nodiscard]] Link* find(std::uint32_t id) const { return id < by_id_.size() ? by_id_[id] : nullptr; }
    [[nodiscard]] std::span<Link* const> all_links() const { return by_id_; }

    // These are for a target.

    // Adds a link on each rail that has none to the peer yet, if it can have one.
    void add_reserves(Peer& peer);
    // The links between some rails of ours and some of the peer's. `any_rail` stands for a side's usual ones.
    std::vector<Link*> between(Peer& peer, RailSet ours, RailSet theirs);
    // Chooses again which links are usable, by their health.
    void arrange(Peer& peer);
    // The links that were found dead at start-up, and have been made since the last call.
    std::vector<Link*> take_born_down() { return std::exchange(born_down_, {}); }

private:
    static std::uint64_t key_of(int pe, unsigned worker) {
        return static_cast<std::uint64_t>(pe) * max_workers + worker;
    }
    Peer& plan(int pe);
    [[nodiscard]] Side our_side(const PeerInfo& theirs, RailSet bad = 0) const;
    [[nodiscard]] Side their_side(const PeerInfo& theirs, RailSet bad = 0) const;
    Link& add_link(Peer& peer, RailPair rails);
    void describe_links(Peer& peer, const PeerInfo& info);

    const Job& job_;
    Table<std::uint64_t, Peer> peers_;
    std::deque<Link> links_;
    std::vector<Link*> by_id_;
    std::vector<Link*> born_down_;
};

// Those of a PE's rails whose IP address is also one of another host's: packets to it would never leave that host.
RailSet duplicate_addresses(const PeerInfo& of, const PeerInfo& other);

}  // namespace railshmem
