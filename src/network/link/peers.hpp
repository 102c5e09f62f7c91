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

    Peers(const Job& job, bool is_spare, Insert insert) : job_(job), is_spare_(is_spare), insert_(std::move(insert)) {}

    // The peer, with its paths.
    Peer& target(int pe);
    Peer& target(Hop hop);

    // Turns to another PE of the island, unless the last turn is too recent to judge. Returns whether it did.
    bool change_gateway(std::uint32_t island, Seconds time);

    // The link between two given rails, to answer on the one that a message came by. The first call for a spare
    // worker's rail must give the name of its endpoint.
    Link& link(int pe, unsigned worker, RailPair rails, std::string_view endpoint = {});

    // Null unless it has been made.
    Link* find(int pe, unsigned worker, RailPair rails);

    Way& way_of(Link& link);

    // Adds a link on each rail that has none to the peer yet, if it can have one.
    void add_reserves(Peer& peer);
    // Chooses the peer's paths again, by the state of their ways.
    void arrange(Peer& peer) const;
    // The ways that were found dead at start-up, and have been met since the last call.
    std::vector<Way*> take_born_down() { return std::exchange(born_down_, {}); }

    // Makes every link by which the peer might reach us.
    void link_all_rails(int pe);

private:
    struct Gateway {
        std::size_t changes = 0;
        Seconds changed = 0;
        Seconds trial = 0;  // how long the present one is given
    };

    Peer* find(int pe, unsigned worker);
    Peer& plan(int pe);
    void mark_if_bad(Link& link);
    Peer& meet(int pe, unsigned worker, const Card& card);
    Link& connect(Peer& peer, const Card& card, RailPair rails, std::string_view endpoint = {});

    const Job& job_;
    bool is_spare_;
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
