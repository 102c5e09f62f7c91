// One NIC, opened. This is all that the network route sees of libfabric, and the simulator links another definition.
#pragma once

#include <array>
#include <cerrno>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/memory_access.hpp"
#include "base/residence.hpp"
#include "fabric/nic.hpp"
#include "fabric/providers.hpp"

namespace railshmem {

// Whatever is posted starts with one of these, which is the provider's until its completion points back to it.
using PostContext = std::array<void*, 8>;
using FabricAddress = std::uint64_t;

struct Completion {
    void* context;
    std::uint64_t flags;
    std::size_t size;  // of a message that was received
};

// How a peer addresses a registered segment.
struct RemoteKey {
    std::uint64_t key = 0;
    std::uint64_t base = 0;  // 0 where the provider takes offsets
};

struct LocalBytes {
    void* data = nullptr;
    std::size_t size = 0;
    void* descriptor = nullptr;
};

struct RemoteBytes {
    FabricAddress peer = 0;
    std::uint64_t address = 0;
    std::uint64_t key = 0;
};

// The registered words that an atomic reads and writes while it is in flight.
struct AtomicWords {
    std::uint64_t operand;
    std::uint64_t expected;
    std::uint64_t result;
};

// A NIC could not be opened, or refused a registration.
struct NicError : Error {
    NicError(const Nic& which, const std::string& text) : Error("", text), nic(&which) {}

    const Nic* nic;
};

// The description of small writes or reads to one region of one peer. It is made once, so that each post changes
// little. It must stay where it is, and lasts until the rail is shut.
struct Aim {
    enum class Mode : std::uint8_t {
        read,
        write,
        counted_write,  // its source is free at once, and only completed_puts or a failure tells of it
    };

    alignas(8) std::array<std::byte, 136> description;
};

class Endpoint;

// The caller serializes all calls. Posting returns 0, Rail::busy or another negative error.
class Rail {
public:
    static constexpr long busy = -EAGAIN;
    static constexpr std::size_t longest_name = 256;

    struct Limits {
        std::size_t transfer;   // bytes
        std::size_t receives;   // posted at once; 0 if the provider does not say
        std::size_t transmits;  // the same
        std::size_t inject;     // bytes of a counted write
        bool needs_local_registration;
        bool pins_memory;
        bool can_reopen;
    };

    struct Failure {
        void* context = nullptr;
        std::string text;
    };

    // Throws NicError, as do expose, register_local and insert.
    Rail(const Nic& nic, const Provider& provider, std::size_t queue_depth);
    ~Rail();

    [[nodiscard]] const Limits& limits() const { return limits_; }
    [[nodiscard]] std::string endpoint_name() const;
    [[nodiscard]] bool has_all_atomics() const;

    RemoteKey expose(std::span<std::byte> memory, Residence residence = {});
    void register_local(std::span<std::byte> memory, Residence residence = {});

    // The descriptor of the registration that holds the bytes, or null.
    [[nodiscard]] void* descriptor_of(const void* data, std::size_t size) const;

    FabricAddress insert(const std::string& endpoint_name);

    // Closes the endpoint and its connections. Nothing that was posted completes or touches memory afterwards, and
    // nothing that others have sent lands. What the kernel holds for sending may still leave. Nothing may be posted
    // until it is reopened.
    void shut();
    // Under the same name, so that peers need not be told. Returns new keys for what was exposed, in that order: the
    // old ones are refused from now on. Throws Error, and may then be tried again.
    std::vector<RemoteKey> reopen();

    long receive(LocalBytes buffer, PostContext& context);
    // Completes once the buffer can be reused.
    long send(LocalBytes message, FabricAddress peer, PostContext& context);
    // These complete once their effect is visible at the target.
    long deliver(LocalBytes message, FabricAddress peer, PostContext& context);
    long write(LocalBytes source, RemoteBytes target, PostContext& context);
    long read(LocalBytes destination, RemoteBytes source, PostContext& context);
    long atomic(const Atomic& atomic, bool fetches, AtomicWords& words, RemoteBytes target, PostContext& context);

    // `descriptor` is that of all local bytes.
    void aim(Aim& aim, Aim::Mode mode, FabricAddress peer, std::uint64_t key, void* descriptor);
    static long fire(Aim& aim, void* local, std::size_t size, std::uint64_t address, PostContext* context);
    // For an aim that is used for nothing but 8 bytes at a time.
    static long fire_word(Aim& aim, void* local, PostContext* context, std::uint64_t address);
    // Like fire, with a promise that another follows at once.
    static long fire_with_more(Aim& aim, void* local, std::size_t size, std::uint64_t address, PostContext* context);

    // Makes progress. Returns the number of completions, or a negative number if a failure is to be taken.
    long poll(std::span<Completion> completions);
    Failure take_failure();
    static std::string error_text(long status);
    // Whether a post that failed so was stopped by the network, and not by what we asked for.
    static bool is_network_error(long status);

    // A descriptor that becomes readable when the rail needs polling, or -1.
    [[nodiscard]] int wakeup_descriptor() const;
    // Call it before each sleep on the descriptor.
    bool may_sleep();

    // Native operations that have completed, by the NIC's counters.
    std::uint64_t completed_puts();
    std::uint64_t completed_gets();

private:
    std::unique_ptr<Endpoint> endpoint_;
    Limits limits_;
    bool has_descriptors_ = limits_.needs_local_registration;  // or has memory of a device
    Descriptor wakeup_;  // a copy of the endpoint's, under a number that outlives it
};

}  // namespace railshmem
