#include "network/inventory.hpp"

#include <iomanip>

#include "base/text.hpp"
#include "fabric/providers.hpp"

namespace railshmem {

Details details_of(const Nic& nic, const Topology& topology) {
    const Provider& provider = provider_row(nic.provider);
    const Device* device = topology.find(nic.pci, nic.name);
    const fi_info& info = *nic.info;
    return {.address = address_with_prefix(nic.address),
            .pci = pci_text(device && !nic.pci ? device->pci : nic.pci),
            .numa_node = device ? topology.numa_node_of(*device) : std::nullopt,
            .rma = (info.caps & FI_RMA) != 0,
            .atomics = (info.caps & FI_ATOMIC) != 0 && !provider.lacks_atomics,
            .messages = (info.caps & FI_MSG) != 0,
            .blocking_waits = provider.wakeup != Wakeup::none,
            .max_message_size = info.ep_attr->max_msg_size,
            .inject_size = info.tx_attr->inject_size};
}

std::string pci_text(const std::optional<PciAddress>& pci) {
    if (!pci) return {};
    return concat(std::hex, std::setfill('0'), std::setw(4), pci->domain, ':', std::setw(2), pci->bus, ':',
                  std::setw(2), pci->device, '.', pci->function);
}

}  // namespace railshmem
