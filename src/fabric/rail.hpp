// One NIC, opened: its domain, endpoint, completion queue, put and get counters, and registrations.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/memory_access.hpp"
#include "fabric/discovery.hpp"

namespace railshmem {

// Whatever is posted starts with one of these, and its completion points back to it.
using PostContext = fi_context2;
using FabricAddress = fi_addr_t;
using Completion = fi_cq_msg_entry;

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

// The caller serializes all calls. Posting returns 0, Rail::busy or another negative libfabric error.
class Rail {
public:
    static constexpr long busy = -FI_EAGAIN;

    struct Failure {
        void* context = nullptr;
        std::string text;
    };

    // Throws Error, as do expose, register_local and insert.
    Rail(const Nic& nic, const Provider& provider, std::size_t queue_depth);

    // Whether the NIC's provider pins what is registered, so that all of it must be backed by memory.
    static bool pins_memory(const Nic& nic);

    [[nodiscard]] std::string endpoint_name() const;
    [[nodiscard]] bool needs_local_registration() const { return info_->domain_attr->mr_mode & FI_MR_LOCAL; }
    [[nodiscard]] bool has_all_atomics() const;

    RemoteKey expose(std::span<std::byte> memory);
    void register_local(std::span<std::byte> memory);

    // The descriptor of the registration that holds the bytes, or null.
    [[nodiscard]] void* descriptor_of(const void* data, std::size_t size) const;

    FabricAddress insert(const std::string& endpoint_name);

    long receive(LocalBytes buffer, PostContext& context);
    // Completes once the buffer can be reused.
    long send(LocalBytes message, FabricAddress peer, PostContext& context);
    // These complete once their effect is visible at the target.
    long write(LocalBytes source, RemoteBytes target, PostContext& context);
    long read(LocalBytes destination, RemoteBytes source, PostContext& context);
    long atomic(const Atomic& atomic, bool fetches, AtomicWords& words, RemoteBytes target, PostContext& context);

    // Makes progress. Returns the number of completions, or a negative number if a failure is to be taken.
    long poll(std::span<Completion> completions);
    Failure take_failure();
    static std::string error_text(long status);

    // A descriptor that becomes readable when the rail needs polling, or -1.
    [[nodiscard]] int wakeup_descriptor() const { return wakeup_descriptor_; }
    // Call it before each sleep on the descriptor.
    bool may_sleep();

    // Native operations that have completed, by the NIC's counters.
    std::uint64_t completed_puts() { return fi_cntr_read(put_counter_.get()); }
    std::uint64_t completed_gets() { return fi_cntr_read(get_counter_.get()); }

private:
    struct Close {
        void operator()(auto* object) const { fi_close(&object->fid); }
    };
    template <class T>
    using Handle = std::unique_ptr<T, Close>;

    struct Region {
        std::span<std::byte> memory;
        Handle<fid_mr> handle;
    };

    void check(long status, const char* call) const;
    template <class T, class Open>
    Handle<T> open(const char* call, Open function) const;
    Handle<fid_cq> open_queue(std::size_t depth, bool with_descriptor);
    fid_mr* register_memory(std::span<std::byte> memory, std::uint64_t access);

    const Provider* provider_;
    Info info_;
    // Declared in the order of opening, and so closed in the order that providers demand.
    Handle<fid_fabric> fabric_;
    Handle<fid_domain> domain_;
    Handle<fid_av> addresses_;
    Handle<fid_cq> queue_;
    Handle<fid_cq> spare_queue_;
    Handle<fid_cntr> put_counter_;
    Handle<fid_cntr> get_counter_;
    Handle<fid_ep> endpoint_;
    std::vector<Region> regions_;
    int wakeup_descriptor_ = -1;
};

}  // namespace railshmem
