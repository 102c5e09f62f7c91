// What we know of other PEs. A peer's card is read when it is first needed, so a PE pays only for whom it talks to.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "network/card.hpp"
#include "network/pairing.hpp"

namespace railshmem {

// Data flows out of this PE with a put, and in with a get. A rail carries both at once.
enum Direction : std::uint8_t { outward, inward };

// One of our rails and one of the peer's.
struct Link {
    RailPair rails;
    std::uint32_t in_flight = 0;
    FabricAddress address = 0;
    std::array<RemoteKey, registered_segments> keys{};
    std::array<std::uint64_t, 2> dealt{};  // what round-robin has given it, by direction
};

struct Peer {
    std::vector<Link> links;  // the paths first, then links that only carry answers or atomics
    std::uint64_t token = 0;
    int pe = 0;
    std::uint16_t paths = 0;      // 0 until we first transmit to it
    std::uint16_t home_link = 0;  // to the rail through which its atomics enter, where they must enter through one
    bool same_executable = false;
};

class Peers {
public:
    // Puts an endpoint into the address vector of one of our rails.
    using Insert = std::function<FabricAddress(std::size_t rail, const std::string& endpoint)>;

    // The references are kept. `one_actor`: whether atomics must enter each PE through one rail.
    Peers(int me, int pes, const Card& mine, const Directory& directory, Insert insert, bool one_actor);

    // The peer, with its paths. A problem with its card ends the job.
    Peer& target(int pe) {
        Peer* peer = peers_[static_cast<std::size_t>(pe)].get();
        return peer && peer->paths > 0 ? *peer : plan(pe);
    }

    // The link between two given rails, to answer on the one that a message came by.
    std::pair<const Peer&, const Link&> link(int pe, RailPair rails);

    // Makes every link by which the peer might reach us.
    void link_all_rails(int pe);

    // "PE 3 on host1"
    [[nodiscard]] std::string describe(int pe) const;

private:
    Peer& plan(int pe);
    Peer& meet(int pe, const Card& card);
    std::size_t connect(Peer& peer, const Card& card, RailPair rails);

    int me_;
    const Card& mine_;
    const Directory& directory_;
    Insert insert_;
    bool one_actor_;
    std::vector<std::unique_ptr<Peer>> peers_;
};

// Those of a PE's rails whose IP address is also one of another host's: packets to it would never leave that host.
RailSet duplicate_addresses(const Card& of, const Card& other);

}  // namespace railshmem
