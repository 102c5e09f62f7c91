// The provider table: what we prefer, and what libfabric cannot tell us. No other code compares a provider's name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace railshmem {

// Who carries out a provider's own atomics.
enum class AtomicActor {
    cpu,       // the target's CPU, with instructions that exclude our own
    provider,  // the target's CPU, in a way that does not exclude our own
    nic,       // the target's NIC, which is not coherent with the CPU
};

// How a sleeping thread learns that a rail needs attention.
enum class Wakeup {
    none,    // it does not, so it naps
    queue,   // by the descriptor of the rail's completion queue, if the provider gives one
    events,  // by that of its event queue, which watches all sockets at no cost to each completion
};

// What shows that a native write is visible at its target.
enum class Proof {
    completion,
    counter,  // its completion, or more cheaply the NIC's count of writes
    read,     // only a later read on the same connection: the completion is the NIC's, before the data is in memory
};

// Options that only one provider has. dialects.cpp sets them.
enum class Dialect { none, cxi, efa };

struct Provider {
    std::string_view name;      // as provider_name() gives it; empty in the default row
    bool connects = false;      // a link is a connected endpoint; else all share a reliable datagram endpoint
    bool offloads_rma = false;  // puts and gets work without the target's CPU
    AtomicActor atomic_actor = AtomicActor::provider;
    Wakeup wakeup = Wakeup::none;
    Proof proof = Proof::completion;
    bool gathers_posts = false;       // it holds a post that announces more, until the last one or a refusal
    bool may_repeat_writes = false;   // until it completes, a write may land again
    bool small_keys = false;          // keys below 100 are faster than random ones
    bool prefers_batches = false;     // its RMA is only messages, so batches carry all sizes and survive a failure
    std::size_t message_size = 8192;  // the largest batch that travels without a rendezvous; 32 KiB at most
    std::uint32_t pci_since =
        0;  // the libfabric version from which it reports PCI addresses; 0 if it drives no hardware
    // The versions before which:
    std::uint32_t wakeup_since = 0;          // it has Wakeup::queue
    std::uint32_t cuts_reads_since = 0;      // a close corrupts it if a read is arriving
    std::uint32_t resolves_aside_since = 0;  // fi_endpoint waits for seconds if the peer's address does not answer
    std::string_view other_views = {};       // a pattern for the domains that are a NIC's second name
    std::string_view slow_fabrics = {};      // a pattern for the fabrics on which it is used only if named
    bool fabric_is_subnet = false;           // a NIC reaches only those with the same fabric name
    bool confuses_names = false;             // it may list mlx5_10 with the addresses of mlx5_1
    bool picks_own_nic = false;              // whichever domain is opened
    unsigned spare_workers = 3;              // how many contexts of a PE may have endpoints of their own; 16 at most
    unsigned sockets_per_link = 0;
    double connect_seconds = 0;              // that its own timers allow a first connection, if one packet is lost
    std::size_t endpoint_memory = 36 << 20;  // that it pins for each endpoint
    std::uint64_t nic_memory = UINT64_MAX;   // that all processes together can register on a NIC, in small pages
    bool counts_endpoints = false;           // ep_cnt is what all processes together can open on a NIC
    bool caches_fetches = false;             // a fetching atomic's update stays in the NIC until a write is delivered
    bool may_share_receives = false;         // by FI_OFI_RXM_USE_SRX, on the devices that can
    Dialect dialect = Dialect::none;
    bool only_if_named = false;
    bool lacks_atomics = false;  // whatever its FI_ATOMIC bit says
};

// libfabric's name for the provider, except where one name covers two providers that their fabrics tell apart.
std::string_view provider_name(std::string_view reported, std::string_view fabric);

// Sets the variables of libfabric that our rows rely on, unless the user has. Call it before libfabric starts.
void set_provider_defaults();

// Rows compare by address: the lower one is preferred.
const Provider& provider_row(std::string_view name);

}  // namespace railshmem
