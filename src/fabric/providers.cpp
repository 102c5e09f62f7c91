#include "fabric/providers.hpp"

#include <rdma/fabric.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace railshmem {
namespace {

constexpr std::uint32_t always = FI_VERSION(1, 0);

// rxm's eager limit counts the payload alone: it adds its header on top.
constexpr std::size_t rxm_eager_limit = 16384;

// Registration has been seen to fail above 95 GB.
constexpr std::uint64_t efa_memory = 80ULL << 30;

// verbs allows 2 s each for the address and the route, and Linux repeats a request after more than 4 s.
constexpr double rdma_connect_seconds = 10;

constexpr Provider connected_tcp(std::string_view name, std::uint32_t wakeup_since) {
    return {.name = name,
            .connects = true,
            .atomic_actor = AtomicActor::cpu,
            .wakeup = Wakeup::events,
            .message_size = 32768,
            .wakeup_since = wakeup_since,
            .cuts_reads_since = FI_VERSION(1, 18),
            .spare_workers = 16,
            .sockets_per_link = 1,
            .lacks_atomics = true};
}

constexpr Provider rxm_over_tcp(std::string_view name, Wakeup wakeup) {
    return {.name = name,
            .atomic_actor = AtomicActor::cpu,
            .wakeup = wakeup,
            .prefers_batches = true,
            .message_size = rxm_eager_limit,
            .sockets_per_link = 1};
}

// In order of preference. A provider comes before its layered forms, so a filter that finds both gets the exact name.
constexpr std::array table{
    Provider{.name = "cxi",
             .offloads_rma = true,
             .atomic_actor = AtomicActor::nic,
             .proof = Proof::counter,
             .gathers_posts = true,
             .small_keys = true,
             .pci_since = always,
             .endpoint_memory = 108 << 20,
             .caches_fetches = true,
             .dialect = Dialect::cxi},
    // Whether efa's RMA needs the target's CPU depends on the device, so we assume that it does. Its queue's
    // descriptor is no use: only fi_cq_sread clears it.
    Provider{.name = "efa",
             .atomic_actor = AtomicActor::cpu,
             .may_repeat_writes = true,
             .pci_since = always,
             .nic_memory = efa_memory,
             .counts_endpoints = true,
             .dialect = Dialect::efa},
    Provider{.name = "efa-direct",
             .offloads_rma = true,
             .atomic_actor = AtomicActor::cpu,
             .wakeup = Wakeup::queue,
             .gathers_posts = true,
             .may_repeat_writes = true,
             .pci_since = always,
             .nic_memory = efa_memory,
             .counts_endpoints = true,
             .dialect = Dialect::efa},
    // Omni-Path has verbs too, but those are slow.
    Provider{.name = "psm2", .pci_since = always, .picks_own_nic = true},
    Provider{.name = "opx", .pci_since = FI_VERSION(2, 6), .picks_own_nic = true},
    Provider{.name = "verbs",
             .connects = true,
             .offloads_rma = true,
             .atomic_actor = AtomicActor::cpu,
             .wakeup = Wakeup::queue,
             .proof = Proof::read,
             .message_size = 16384,
             .pci_since = FI_VERSION(2, 4),
             .resolves_aside_since = FI_VERSION(1, 22),
             .other_views = "*-xrc,*-dgram",
             .confuses_names = true,
             .connect_seconds = rdma_connect_seconds,
             .lacks_atomics = true},
    // For devices with no shared receive queue, or no data in a write's completion.
    Provider{.name = "verbs;ofi_rxm",
             .offloads_rma = true,
             .atomic_actor = AtomicActor::cpu,
             .wakeup = Wakeup::queue,
             .proof = Proof::read,
             .message_size = rxm_eager_limit,
             .pci_since = FI_VERSION(2, 4),
             .other_views = "*-xrc",
             .confuses_names = true,
             .connect_seconds = rdma_connect_seconds,
             .may_share_receives = true},
    // It offers itself on any Ethernet port, over the kernel's sockets.
    Provider{.name = "psm3",
             .pci_since = always,
             .other_views = "autoselect*",
             .slow_fabrics = "*TCP-*,*UDP-*",
             .fabric_is_subnet = true},
    // In 1.18 net became tcp. The tcp before it looks at every connection in each poll.
    connected_tcp("net", 0),
    connected_tcp("tcp", FI_VERSION(1, 18)),
    rxm_over_tcp("tcp;ofi_rxm", Wakeup::queue),
    rxm_over_tcp("net;ofi_rxm", Wakeup::none),  // Its descriptor is readable even when it is idle.
    // Under manual progress its queues have no descriptor.
    Provider{.name = "sockets", .atomic_actor = AtomicActor::cpu, .prefers_batches = true, .sockets_per_link = 2},
    Provider{.name = "", .may_repeat_writes = true},
    // It has room for 256 endpoints on a host. In 1.17 both sides free the buffer of an atomic that asks for delivery.
    Provider{.name = "shm",
             .atomic_actor = AtomicActor::cpu,
             .spare_workers = 0,
             .only_if_named = true,
             .lacks_atomics = true},
    Provider{.name = "ofi_rxd", .only_if_named = true},
};

const Provider* find_row(std::string_view name) {
    const auto* row = std::find_if(table.begin(), table.end(), [&](const Provider& each) { return each.name == name; });
    return row == table.end() ? nullptr : row;
}

}  // namespace

std::string_view provider_name(std::string_view reported, std::string_view fabric) {
    return reported == "efa" && fabric == "efa-direct" ? fabric : reported;
}

void set_provider_defaults() {
    // It is rxm's own number for each connection. Where they share their buffers, it would post 4,096.
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 0);
    // rxm's inner queue gets 128 entries for each, which with 1,024 is more than some devices allow. What is in flight
    // on an endpoint does not grow with the job. cxi sizes a queue of its own by this, and needs no help.
    if (access("/sys/class/cxi", F_OK) != 0) setenv("FI_UNIVERSE_SIZE", "128", 0);
    // sockets only peeks at a header until all of it has come. Its first bytes can then hold the kernel's whole default
    // buffer, and the rest never arrives. This one is larger than the batches that a link may have in flight.
    setenv("FI_SOCKETS_MAX_BUF_SZ", "1048576", 0);
    // With matching in hardware alone, many senders can use up the NIC's list entries.
    setenv("FI_CXI_RX_MATCH_MODE", "hybrid", 0);
    // Neighbours share memory without it. Later versions let us say so for our own endpoints alone.
    if (fi_version() < FI_VERSION(1, 19)) setenv("FI_EFA_ENABLE_SHM_TRANSFER", "0", 0);
}

const Provider& provider_row(std::string_view name) {
    const std::string_view top_layer = name.substr(name.rfind(';') + 1);
    for (const std::string_view key : {name, top_layer})
        if (const Provider* row = find_row(key)) return *row;
    return *find_row("");
}

}  // namespace railshmem
