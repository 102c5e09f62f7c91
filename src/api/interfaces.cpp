// The routines of railshmem/interfaces.h.
#include <shmemx.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/error.hpp"
#include "fabric/discovery.hpp"
#include "network/inventory.hpp"
#include "runtime/lifetime.hpp"
#include "runtime/statistics.hpp"

using namespace railshmem;

namespace {

template <std::size_t room>
void copy_text(char (&zeroed)[room], const std::string& text) {
    text.copy(zeroed, room - 1);
}

shmemx_interface_t describe(const Candidate& candidate, const Topology& topology) {
    const Nic& nic = candidate.nic;
    const Details details = details_of(nic, topology);
    shmemx_interface_t entry{};
    copy_text(entry.provider, nic.provider);
    copy_text(entry.device, nic.name);
    copy_text(entry.fabric, nic.fabric);
    copy_text(entry.address, details.address);
    copy_text(entry.pci_address, details.pci);
    copy_text(entry.driver, nic.driver);
    entry.bits_per_second = nic.bits_per_second;
    entry.max_message_size = details.max_message_size;
    entry.inject_size = details.inject_size;
    entry.capabilities = (details.rma ? SHMEMX_INTERFACE_RMA : 0) | (details.atomics ? SHMEMX_INTERFACE_ATOMICS : 0) |
                         (details.messages ? SHMEMX_INTERFACE_MESSAGES : 0) |
                         (details.blocking_waits ? SHMEMX_INTERFACE_BLOCKING_WAITS : 0);
    entry.link = nic.link == LinkState::up     ? SHMEMX_LINK_UP
                 : nic.link == LinkState::down ? SHMEMX_LINK_DOWN
                                               : SHMEMX_LINK_UNKNOWN;
    entry.numa_node = details.numa_node ? static_cast<int>(*details.numa_node) : -1;
    entry.used = candidate.verdict == Verdict::used;
    copy_text(entry.reason, candidate.reason);
    return entry;
}

shmemx_rail_t describe(const RailReport& rail) {
    shmemx_rail_t entry{};
    copy_text(entry.provider, rail.provider);
    copy_text(entry.device, rail.nic);
    copy_text(entry.address, address_with_prefix(rail.address));
    entry.assigned = rail.transmits;
    entry.left_out = rail.is_bad;
    entry.operations = rail.operations;
    entry.bytes_sent = rail.bytes_sent;
    entry.bytes_fetched = rail.bytes_fetched;
    entry.native_puts = rail.native_puts;
    entry.native_gets = rail.native_gets;
    entry.links_down = rail.links_down;
    entry.failures = rail.failures;
    entry.returns = rail.returns;
    entry.slowdowns = rail.slowdowns;
    entry.seconds_paused = rail.seconds_paused;
    return entry;
}

// The caller's array. Its structures are shorter or longer than ours if it was compiled with another version.
struct Array {
    void* first;
    int capacity;
    std::size_t size;

    void check() const {
        if (capacity < 0) throw Error("the capacity is ", capacity, ", but it counts structures.");
        if (capacity > 0 && !first) throw Error("the array is NULL. To learn only the count, pass a capacity of 0.");
        if (capacity > 0 && size < sizeof size)
            throw Error("the size is ", size, ". Pass the sizeof of one structure.");
    }

    template <class Item, class... Context>
    [[nodiscard]] int fill(const std::vector<Item>& items, const Context&... context) const {
        check();
        for (std::size_t i = 0; i < std::min<std::size_t>(items.size(), capacity); ++i) {
            auto entry = describe(items[i], context...);
            entry.struct_size = std::min(size, sizeof entry);
            std::memcpy(std::memset(static_cast<char*>(first) + i * size, 0, size), &entry, entry.struct_size);
        }
        return static_cast<int>(items.size());
    }
};

int refuse(const char* routine, const std::exception& error) {
    warn(routine, ": ", error.what());
    return -1;
}

}  // namespace

int shmemx_query_interfaces(shmemx_interface_t* interfaces, int capacity, size_t size) try {
    return Array{interfaces, capacity, size}.fill(survey_host(Settings::read(environ), true).candidates,
                                                  capacity > 0 ? Topology::of_this_host() : Topology{});
} catch (const std::exception& error) {
    return refuse(__func__, error);
}

int shmemx_query_rails(shmemx_rail_t* rails, int capacity, size_t size) try {
    const std::shared_lock lock(runtime_in_use);
    return Array{rails, capacity, size}.fill(rail_reports());
} catch (const std::exception& error) {
    return refuse(__func__, error);
}
