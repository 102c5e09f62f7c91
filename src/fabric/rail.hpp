// One NIC, opened. This is all that the network route sees of libfabric, and the simulator links another definition.
#pragma once

#include <array>
#include <bit>
#include <cerrno>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/error.hpp"
#include "base/memory_access.hpp"
#include "base/residence.hpp"
#include "base/settings.hpp"
#include "fabric/nic.hpp"
#include "fabric/providers.hpp"

namespace railshmem {

// Whatever is posted starts with one of these, which is the provider's until its completion points back to it.
using PostContext = std::array<void*, 8>;

// Something that was posted, a message that has come, or neither: the rail has served a peer by itself.
struct Completion {
    void* context;
    const std::byte* message;  // until the next poll; aligned to a word
    std::size_t size;
};

// How a peer addresses a registered region.
struct RemoteKey {
    std::uint64_t key = 0;
    std::uint64_t base = 0;  // 0 where the provider takes offsets
};

// The registered words that an atomic reads and writes while it is in flight.
struct AtomicWords {
    // A narrow word lies at the front of its place.
    void set(const Atomic& atomic) {
        const unsigned shift = std::endian::native == std::endian::big && atomic.size == 4 ? 32 : 0;
        operand = atomic.operand << shift;
        expected = atomic.expected << shift;
    }

    std::uint64_t operand;
    std::uint64_t expected;
    std::uint64_t result;
};

// A NIC could not be opened, or refused a registration.
struct NicError : Error {
    NicError(const Nic& which, const std::string& text) : Error("", text), nic(&which) {}

    const Nic* nic;
};

// Our end of a link. It must stay where it is, and may be connected again after each close.
struct Connection {
    void* endpoint = nullptr;
    std::uint64_t address = 0;
    std::uint32_t id = 0;  // small, and its own within the worker
    std::uint32_t remote_id = 0;
    std::uint64_t writes_landed = 0;  // the peer's numbered writes that are whole in our memory, over all connections
};

// What each end says as a connection is made. Verbs carries at most 55 bytes.
using Handshake = std::array<std::uint64_t, 5>;

struct ConnectionEvent {
    enum class Kind : std::uint8_t { request, established, broken };

    Kind kind;
    std::uint32_t id = 0;   // not of a request, which must be accepted or rejected before the next event
    Handshake handshake{};  // zeros if the other end gave none
};

// The description of operations on one region of one peer. It is made once, so that each post changes little. It must
// stay where it is, and lasts until its connection is shut down.
struct RemoteRegion {
    alignas(8) std::array<std::byte, 336> description;
};

// The caller serializes all calls. Posting returns 0, Rail::busy or another negative error.
class Rail {
public:
    static constexpr long busy = -EAGAIN;
    static constexpr std::size_t longest_name = 128;

    struct Options {
        std::size_t queue_depth;
        bool listens = true;
        bool expects_cuts = true;  // so that each write is numbered
        PortRange ports{};
    };

    struct Limits {
        std::size_t transfer;       // bytes
        std::size_t message;        // the same
        std::size_t inject;         // bytes of a message that can do without a completion; may be 0
        std::size_t counted_write;  // bytes; 0 unless the NIC's counter proves delivery
        unsigned posts;             // in flight at once, beside one spare
        bool needs_local_registration;
        bool pins_memory;
        bool can_cut;      // its links are connections, which keep order and can be closed one at a time
        bool closes_late;  // a close should come some time after the shutdown
        Wakeup wakeup;
    };

    struct Failure {
        void* context = nullptr;
        std::string text;  // empty if it concerns nobody here, like a message that broke off
        bool is_network_error = false;
    };

    // Throws NicError, as do expose and register_local.
    Rail(const Nic& nic, const Provider& provider, Options options);
    ~Rail();

    [[nodiscard]] const Limits& limits() const { return limits_; }
    [[nodiscard]] std::string name() const;
    [[nodiscard]] bool has_all_atomics() const;

    RemoteKey expose(std::span<std::byte> memory, const Residence& residence = {});
    void register_local(std::span<std::byte> memory, const Residence& residence = {});
    // The descriptor of the registration that holds the bytes, or null.
    [[nodiscard]] void* descriptor_of(const void* data, std::size_t size) const;

    // Where links cannot be cut, this only enters the name: the connection is then ready, and has no events.
    // `may_be_dead`: the peer's address may not answer, which must not hold up the caller.
    long connect(Connection& connection, const std::string& name, const Handshake& handshake, bool may_be_dead);
    long accept(Connection& connection, const Handshake& handshake);
    void reject();
    std::optional<ConnectionEvent> next_event();
    // A cut is a shutdown, polls until the queue is empty, a close, and such polls again. From then on nothing lands
    // by the connection, nothing that was posted on it completes or touches memory, and `writes_landed` is exact. What
    // the kernel holds for sending may still leave.
    void shutdown(Connection& connection);
    void close(Connection& connection);

    long inject(const Connection& connection, const void* message, std::size_t size);
    // Completes once the message's memory can be reused.
    long send(const Connection& connection, void* message, std::size_t size, PostContext& context);

    // `descriptor` is that of all local bytes.
    void describe(RemoteRegion& region, Connection& connection, std::uint64_t key, void* descriptor);
    // These complete once their effect is visible at the target, as far as the provider's Proof goes.
    static long write(RemoteRegion& region, const void* from, std::size_t size, std::uint64_t to, PostContext& context);
    static long write_word(RemoteRegion& region, const void* from, PostContext& context, std::uint64_t to);
    static long read(RemoteRegion& region, void* to, std::uint64_t from, std::size_t size, PostContext& context);
    static long atomic(RemoteRegion& region, AtomicOp op, std::uint8_t size, bool fetches, std::uint64_t target,
                       AtomicWords& words, PostContext& context);
    // For all operations but compare-and-swap.
    static long fetch_word(RemoteRegion& region, AtomicWords& words, PostContext& context, std::uint64_t target,
                           AtomicOp op);
    // The region's writes have no completion, though they may fail. On a connection, a later read proves them. Else
    // the counter does, and they are at most `counted_write` bytes long.
    void omit_completions(RemoteRegion& region) const;
    // Whether the reads and writes from now on promise that another follows at once.
    static void announce_more(RemoteRegion& region, bool has_more);

    // Makes progress. Returns the number of completions, or a negative number if a failure is to be taken.
    static constexpr std::size_t completions_per_poll = 32;
    long poll(std::span<Completion, completions_per_poll> completions);
    Failure take_failure();
    static std::string error_text(long status);
    // Whether a post that failed so was stopped by the network, and not by what we asked for.
    static bool is_network_error(long status);

    // A descriptor that becomes readable when the rail needs polling or has events, or -1.
    [[nodiscard]] int wakeup_descriptor() const;
    // Call it before each sleep on the descriptor.
    bool may_sleep();

    // Native puts and gets that have completed, if the NIC counts them.
    std::optional<std::array<std::uint64_t, 2>> counters();

private:
    struct Parts;

    Limits limits_;
    std::unique_ptr<Parts> parts_;
};

}  // namespace railshmem
