#include "network/inventory.hpp"

#include <iomanip>

#include "base/text.hpp"
#include "fabric/providers.hpp"

namespace railshmem {

Details details_of(const Nic& nic, const Topology& topology) {
    const Provider& provider = provider_row(nic.provider);
    const Device* device = topology.find(nic.pci, nic.name);
    const Abilities abilities = abilities_of(nic);
    return {.address = address_with_prefix(nic.address),
            .pci = pci_text(device && !nic.pci ? device->pci : nic.pci),
            .numa_node = device ? topology.numa_node_of(*device) : std::nullopt,
            .rma = abilities.rma,
            .atomics = abilities.atomics,
            .messages = abilities.messages,
            .blocking_waits = provider.wakeup != Wakeup::none,
            .max_message_size = abilities.max_message_size,
            .inject_size = abilities.inject_size};
}

std::string pci_text(const std::optional<PciAddress>& pci) {
    if (!pci) return {};
    return concat(std::hex, std::setfill('0'), std::setw(4), pci->domain, ':', std::setw(2), pci->bus, ':',
                  std::setw(2), pci->device, '.', pci->function);
}

}  // namespace railshmem
