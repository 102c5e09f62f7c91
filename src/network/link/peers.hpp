// What one worker knows of other PEs. A card is read when it is first needed, so a PE pays only for whom it talks to.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "base/containers.hpp"
#include "base/error.hpp"
#include "network/link/islands.hpp"
#include "network/link/link.hpp"

namespace railshmem {

// A PE's main worker has number 0, and its card lists that one's endpoints.
constexpr unsigned max_workers = 17;

// What all workers of a PE know of the job. It does not change once they run.
struct Job {
    int me;
    int pes;
    const Directory& directory;
    Card card;
    Seconds gateway_patience = 0.5;  // how long one may be silent before we try another
    Islands islands{};
    Seconds failover = 0;  // the silence that a link is allowed; 0 if there is no failover
    IsRouted is_routed{};
    void (*tell)(const std::string& line) = write_line;
    bool has_one_actor = false;  // atomics must enter each PE through one rail

    // "PE 3 on host1"
    [[nodiscard]] std::string describe(int pe) const;
};

// A problem with a peer's card ends the job.
class Peers {
public:
    // Puts an endpoint into the address vector of one of our rails.
    using Insert = std::function<FabricAddress(std::size_t rail, const std::string& endpoint)>;

    Peers(const Job& job, bool must_greet, Insert insert)
        : job_(job), must_greet_(must_greet), insert_(std::move(insert)) {}

    // Whether the calls below can be made for it without waiting for the launcher. If not, they soon can.
    bool is_at_hand(int pe) {
        const Peer* peer = find(pe, 0);
        return (peer && peer->path_count > 0) || job_.directory.is_at_hand(pe);
    }
    bool is_at_hand(Hop hop) { return is_at_hand(pe_of(hop)); }

    // The peer, with its paths.
    Peer& target(int pe);
    Peer& target(Hop hop) { return target(pe_of(hop)); }

    // Turns to another PE of the island, unless the last turn is too recent to judge. Returns whether it did.
    bool change_gateway(std::uint32_t island, Seconds time);

    // The link between two given rails, to answer on the one that a message came by. The first call for a spare
    // worker's rail must give the name of its endpoint.
    Link& link(int pe, unsigned worker, RailPair rails, std::string_view endpoint = {});

    // Null unless it has been made.
    Peer* find(int pe, unsigned worker) { return peers_.find(key_of(pe, worker)); }
    Link* find(int pe, unsigned worker, RailPair rails);

    Way& way_of(Link& link);

    // Adds a link on each rail that has none to the peer yet, if it can have one.
    void add_reserves(Peer& peer);
    // The links between some rails of ours and some of the peer's. `any_rail` stands for a side's usual ones.
    std::vector<Link*> between(Peer& peer, RailSet ours, RailSet theirs);
    // Chooses the peer's paths again, by the state of their ways.
    void arrange(Peer& peer) const;
    // The ways that were found dead at start-up, and have been met since the last call.
    std::vector<Way*> take_born_down() { return std::exchange(born_down_, {}); }

private:
    struct Gateway {
        std::size_t changes = 0;
        Seconds changed = 0;
        Seconds trial = 0;  // how long the present one is given
    };

    static std::uint64_t key_of(int pe, unsigned worker) {
        return static_cast<std::uint64_t>(pe) * max_workers + worker;
    }
    [[nodiscard]] int pe_of(Hop hop) const {
        return hop.is_gateway ? gateway(hop.number, 0) : static_cast<int>(hop.number);
    }
    [[nodiscard]] int gateway(std::uint32_t island, std::size_t ahead) const;
    Peer& plan(int pe);
    [[nodiscard]] Side our_side(const Card& theirs, RailSet bad = 0) const;
    [[nodiscard]] Side their_side(const Card& theirs, RailSet bad = 0) const;
    void mark_bad_links(Peer& peer);
    Peer& meet(int pe, unsigned worker, const Card& card);
    Link& connect(Peer& peer, const Card& card, RailPair rails, std::string_view endpoint = {});

    const Job& job_;
    bool must_greet_;
    Insert insert_;
    Table<std::uint64_t, Peer> peers_;
    std::deque<Link> links_;
    std::unordered_map<std::uint64_t, Way> ways_;  // by name
    std::vector<Way*> born_down_;
    std::unordered_map<std::uint32_t, Gateway> gateways_;  // of the islands where we have changed it
};

// Those of a PE's rails whose IP address is also one of another host's: packets to it would never leave that host.
RailSet duplicate_addresses(const Card& of, const Card& other);

}  // namespace railshmem
