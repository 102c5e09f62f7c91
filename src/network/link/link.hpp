// One of our rails and one of a peer's, with what we have learned of the way between them.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "network/link/gauge.hpp"
#include "network/link/pairing.hpp"
#include "network/link/way.hpp"
#include "network/link/window.hpp"

namespace railshmem {

// Data flows out of this PE with a put, and in with a get. A link carries both at once.
enum Direction : std::uint8_t { outward, inward };

// How an operation travels: as records in a message, or as one of the provider's own operations.
enum class Form : std::uint8_t { batch, write, read, atomic };

// What one batch, stripe or atomic asks of a link.
struct Load {
    std::size_t size = 0;
    Direction direction = outward;

    // A small one takes a round trip, whatever the link's rate.
    [[nodiscard]] bool is_small() const { return size < 4096; }
};

// For each extra heap of a PE, the rails that are near it. All bits are set for any rail, and none if there is no heap.
using ExtraRails = std::array<RailSet, extra_count>;
constexpr RailSet any_rail = ~RailSet{0};

struct Link;
struct Peer;

// A load on its way.
struct Piece {
    Link* link;
    Load load;
    Seconds sent;
    bool is_timed;  // whether it is answered at once, and so measures the round trip
};

struct Link {
    struct Flow {
        Gauge gauge;
        Window window;  // for native transfers; credits limit the batches
    };

    // Most links of a large job never carry bulk data, and so never get these.
    Flow& flow(Direction direction) {
        if (!flows) flows = std::make_unique<std::array<Flow, 2>>();
        return (*flows)[direction];
    }

    [[nodiscard]] bool carries_bulk() const {
        return flows && (*flows)[outward].gauge.in_flight() + (*flows)[inward].gauge.in_flight() > 0;
    }

    // How long the load would wait behind bulk data, and take itself if it is such.
    [[nodiscard]] Seconds time_to_deliver(Load load, Seconds time) const {
        if (!flows) return 0;
        const Gauge& gauge = (*flows)[load.direction].gauge;
        if (!load.is_small()) return gauge.time_to_deliver(load.size, time);
        return gauge.in_flight() > 0 ? gauge.time_to_deliver(0, time) : 0;
    }

    Piece sent(Load load, Seconds time, bool is_timed) {
        ++pieces;
        if (!load.is_small())
            flow(load.direction).gauge.sent(load.size, time);
        else if (is_timed)
            round_trip.tried(time);
        return {this, load, time, is_timed};
    }

    void delivered(const Piece& piece, Seconds time) {
        --pieces;
        answered(piece.sent);
        if (!piece.load.is_small())
            flow(piece.load.direction).gauge.delivered(piece.load.size, time);
        else if (piece.is_timed)
            round_trip.measured(time - piece.sent, time);
    }

    // Messages may have a connection of their own, so while transfers are out, only those show that the link works.
    void answered(Seconds sent) {
        signs().was_heard |= transfers == 0;
        signs().newest_answered = std::max(signs().newest_answered, sent);
    }

    // It will not be delivered by this link.
    void withdraw(const Piece& piece) {
        --pieces;
        if (!piece.load.is_small()) flow(piece.load.direction).gauge.lost(piece.load.size);
    }

    [[nodiscard]] RemoteBytes remote(Location place) const;

    [[nodiscard]] Way::State state() const { return way ? way->state : Way::State::up; }
    [[nodiscard]] bool is_down() const { return state() == Way::State::down; }

    // Of life, for the examiner.
    struct Signs {
        Seconds newest_answered = 0;  // when that was sent
        Seconds probed = 0;           // when the oldest probe without an echo was, or 0
        std::uint32_t silent_rounds = 0;
        std::uint16_t missed_rounds = 0;  // of those, the ones in which another link answered
        std::uint8_t slow_rounds = 0;
        bool is_watched = false;
        bool was_heard = false;  // in this round
        bool was_refused = false;
        bool is_excused = false;
    };

    // Made on first use. A PE that says little to each of many peers uses one link to each.
    struct History {
        Signs signs;
        std::array<std::uint64_t, 2> dealt{};  // what round-robin has given it, by direction
        std::uint64_t newest_stamp = 0;        // of the batches that have come by it
        std::uint64_t newest_stamp_there = 0;  // the peer's, as of our generation
        std::uint64_t newest_request = 0;      // to give it up
        Seconds asked = 0;                     // for the keys of its extra heaps
        ExtraRails extras{};                   // as of our keys
    };
    History& history() {
        if (!past) [[unlikely]]
            past = std::make_unique<History>();
        return *past;
    }
    Signs& signs() { return history().signs; }
    // Each operation counts as some bytes more, so that small ones are shared out too.
    void deal(Direction direction, std::size_t bytes, std::size_t operations) {
        history().dealt[direction] += bytes + 64 * operations;
    }

    Peer* peer = nullptr;
    Way* way = nullptr;  // null until there has been trouble with it
    RailPair rails{};
    // A spare worker's endpoints are on no card, so it tells each peer their names before anything else. On some
    // providers all workers greet first, since a target must have met the initiator.
    bool is_known = true;
    std::uint16_t flights = 0;     // posted, and not yet reported by the provider
    std::uint16_t pieces = 0;      // sent, and not yet known to be delivered
    std::uint16_t transfers = 0;   // the flights that are native
    bool is_assigned = false;      // a path while its way is up; any other link is one only in need
    bool has_echoed = false;       // in this round of the examiner
    std::uint8_t breaks = 0;       // since a transfer last succeeded
    std::uint32_t generation = 0;  // how often the peer had shut its endpoint when it gave us the keys
    FabricAddress address = 0;
    std::vector<RemoteKey> keys{};  // by region
    RoundTrip round_trip{};
    std::unique_ptr<std::array<Flow, 2>> flows{};
    std::unique_ptr<History> past{};
};

// A worker of another PE. We start operations only toward main workers, and merely answer the others.
struct Peer {
    [[nodiscard]] std::span<Link* const> paths() const { return {links.data(), path_count}; }

    std::vector<Link*> links{};  // the paths first, then links that only carry answers or atomics
    Link* home = nullptr;        // to the rail through which its atomics enter, where they must enter through one
    Link* favourite = nullptr;   // the path that small operations keep to
    std::uint64_t token = 0;
    Seconds examined = 0;
    int pe = 0;
    std::uint32_t host = 0;  // a hash of its name
    std::uint8_t worker = 0;
    std::uint8_t path_count = 0;   // 0 until we first transmit to it
    std::uint8_t since_trial = 0;  // small operations, since one last tried another path
    Regions regions{};
    bool same_executable = false;
    bool has_all_links = false;
    bool is_mending = false;  // transfers to it are in doubt, and nothing may pass them
};

inline RemoteBytes Link::remote(Location place) const {
    const RemoteKey& key = keys[peer->regions.index(place)];
    return {address, key.base + peer->regions.offset(place), key.key};
}

// What came of trying to send.
enum class Start {
    started,
    blocked,  // by a window or by credits, which a delivery to the same hop will open
    refused,  // by the rail, which will not say when to try again
};

}  // namespace railshmem
