// One of our rails and one of a peer's: its connection, what is in flight on it, and what we have learned of it.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "network/link/estimates.hpp"
#include "network/link/message.hpp"
#include "network/link/pairing.hpp"

namespace railshmem {

// What one batch, stripe or atomic asks of a link.
struct Load {
    std::size_t size = 0;
    Direction direction = outward;

    [[nodiscard]] bool is_small() const { return size < tuning::smallest_bulk; }
};

// For each extra heap of a PE, the rails that are near it. All bits are set for any rail, and none if there is no heap.
using ExtraRails = std::array<RailSet, extra_count>;

struct Peer;

struct Link {
    enum class State : std::uint8_t {
        closed,
        connecting,
        accepting,
        open,
        closing,  // shut down, but the provider may still hold what was posted
    };
    // In the order of preference.
    enum class Health : std::uint8_t {
        up,
        slow,     // it works, but carries only what no other can
        doubted,  // another link of its rail has failed, so it has to answer a probe
        down,
    };

    struct Flow {
        Gauge gauge;
        Window window;  // for native transfers; credits limit the batches
    };

    // The monitor's, from the first sign of trouble.
    struct Watch {
        std::uint64_t round = 0;  // the last in which it had work
        unsigned silent_rounds = 0;
        unsigned missed_rounds = 0;  // of those, the ones in which another link answered
        unsigned stuck_rounds = 0;   // in which it had no work, and none of its messages completed
        unsigned slow_rounds = 0;
        unsigned allowance = 1;  // in silences; more for a link that has proved to be only congested
        unsigned trials = 0;
        bool has_delivered = true;  // since its last cut
        bool is_announced = false;  // as out of use
        Seconds silent_since = 0;
        Seconds lost = 0;
        Seconds returned = 0;  // after it was announced
        Seconds pause = 0;     // before its first trial, which grows while it flaps
        Seconds retry_at = 0;
        Seconds trial_ends = 0;     // 0 between trials
        Seconds trusted_until = 0;  // not to be slow
        Seconds keys_asked = 0;
    };

    [[nodiscard]] bool is_open() const { return state == State::open; }
    [[nodiscard]] bool is_down() const { return health == Health::down; }
    [[nodiscard]] bool has_work() const { return batches + transfers > 0; }

    // Most links of a large job never carry bulk data or have trouble, and so never get these.
    Flow& flow(Direction direction) {
        if (!flows) flows = std::make_unique<std::array<Flow, 2>>();
        return (*flows)[direction];
    }
    Watch& watch() {
        if (!watched) watched = std::make_unique<Watch>();
        return *watched;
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

    // These three are for loads that are timed, as all bulk is.
    void sent(Load load, Seconds time) {
        load.is_small() ? round_trip.tried(time) : flow(load.direction).gauge.sent(load.size, time);
    }
    void delivered(Load load, Seconds sent_at, Seconds time) {
        load.is_small() ? round_trip.measured(time - sent_at, time)
                        : flow(load.direction).gauge.delivered(load.size, time);
    }
    void lost(Load load) {
        if (!load.is_small()) flow(load.direction).gauge.lost(load.size);
    }

    // Each operation counts as some bytes more, so that small ones are shared out too.
    void deal(Direction direction, std::size_t bytes, std::size_t operations) {
        dealt[direction] += bytes + 64 * operations;
    }

    // Something of ours has come through.
    void answered() {
        was_answered = true;
        breaks = 0;
    }

    Connection connection{};
    Peer* peer = nullptr;
    RailPair rails{};
    State state = State::closed;
    Health health = Health::up;
    bool has_opened = false;
    bool owes_echo = false;
    bool is_assigned = false;  // the policy may choose it while it is up; any other link serves only in need

    // Since the monitor last looked.
    bool was_answered = false;
    bool was_wanted = false;  // by work that could not start
    bool has_echoed = false;
    bool has_sent = false;   // a message has completed
    bool is_probed = false;  // and the echo is still to come

    std::uint8_t extras_told = 0;  // a bit for each extra heap whose key we have
    std::uint8_t breaks = 0;       // since it last delivered
    std::uint8_t attempts = 0;     // to connect, since one succeeded
    std::uint32_t serial = 0;      // of our latest connection
    std::uint32_t remote_serial = 0;
    std::uint32_t rail_failures = 0;  // that our host had counted when the link last proved itself
    Seconds connect_at = 0;           // when the next attempt is due, or while connecting when this one began

    unsigned messages = 0;   // posted, with a completion to come
    unsigned batches = 0;    // unanswered
    unsigned transfers = 0;  // native, and neither delivered nor taken back

    // Writes are numbered from 1. The last that only a read can prove is `unproven`. Those up to `flushed` have a read
    // behind them, and those up to `proven` are visible.
    std::uint64_t writes = 0;
    std::uint64_t unproven = 0;
    std::uint64_t flushed = 0;
    std::uint64_t proven = 0;

    std::array<std::uint64_t, 2> dealt{};  // what round-robin has given it, by direction
    RoundTrip round_trip{};
    std::vector<RemoteKey> keys{};  // by region; those of the extra heaps come when they are asked for
    std::unique_ptr<std::array<Flow, 2>> flows{};
    std::unique_ptr<Watch> watched{};
};

struct Destination;
struct Source;

// A worker of another PE. We start operations only toward main workers, and merely answer the others.
struct Peer {
    [[nodiscard]] std::span<Link* const> usable() const { return {links.data(), usable_count}; }

    std::vector<Link*> links{};  // first those that the policy chooses among
    Link* next = nullptr;        // for the next small operation
    Link* favourite = nullptr;   // that small operations keep to
    Link* home = nullptr;        // to the rail through which its atomics enter, where they must enter through one
    std::uint64_t token = 0;

    std::array<Destination*, 2> destinations{};  // ours to it, and to its node; null until there is one
    Source* source = nullptr;                    // what we keep of its batches
    Acknowledgements acknowledgements{};
    Link* owed_on = nullptr;  // null unless it is yet to be sent those
    Urgency owed = Urgency::lazy;

    std::uint8_t worker = 0;
    std::uint8_t usable_count = 0;  // 0 until we first transmit to it
    std::uint8_t since_trial = 0;   // small operations, since one last tried another link
    Regions regions{};
    bool times_next = false;
    bool same_executable = false;
    bool has_all_links = false;
    int pe = 0;
    Seconds heard_at = 0;  // when it last answered a probe or a request to connect
    ExtraRails extras{};   // as far as it has told us
};

// What came of trying to send.
enum class Start {
    started,
    blocked,  // by a window or by credits, which a delivery to the same destination will open
    refused,  // by the rail or for want of a connection; nothing will say when to try again
};

}  // namespace railshmem
