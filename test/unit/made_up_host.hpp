// A host whose fi_info lists a test makes up.
#pragma once

#include <arpa/inet.h>

#include <cstring>
#include <deque>

#include "base/text.hpp"
#include "fabric/listing.hpp"
#include "fabric/providers.hpp"
#include "fabric/selection.hpp"

namespace railshmem {

class MadeUpHost {
public:
    struct Entry {
        std::string provider;
        std::string domain;
        std::string fabric;
        sockaddr_in6 address{};
        fi_fabric_attr fabric_attributes{};
        fi_domain_attr domain_attributes{};
        fi_ep_attr endpoint{};
        fi_tx_attr transmit{};
        fi_bus_attr bus{};
        fi_link_attr link{};
        fi_info info{};
        bool offered = true;
    };

    std::vector<HostInterface> interfaces;
    std::uint32_t library_version = FI_VERSION(2, 6);

    // An entry with all that the runtime needs, for the test to spoil. The kernel has its address, in a /24.
    Entry& add(const char* provider, const char* domain, const char* address = "") {
        Entry& entry = entries_.emplace_back(Entry{provider, domain, provider});
        entry.info.caps = message_capabilities | rma_capabilities;
        entry.endpoint.type = provider_row(provider).connects ? FI_EP_MSG : FI_EP_RDM;
        if (!*address) return entry;
        entry.address = socket_address(address);
        entry.info.addr_format = FI_SOCKADDR;
        entry.info.src_addr = &entry.address;
        entry.info.src_addrlen = sizeof entry.address;
        entry.fabric = subnet_text(add_interface(domain, address).address);
        return entry;
    }

    HostInterface& add_interface(const char* name, const char* address) {
        const sockaddr_in6 socket = socket_address(address);
        HostInterface interface{name, ip_address_of(reinterpret_cast<const sockaddr&>(socket))};
        interface.address.prefix_bits = 24;
        return interfaces.emplace_back(interface);
    }

    Survey survey(std::vector<const char*> variables = {}, bool several_hosts = true) {
        Listing listing{{}, nullptr, interfaces, library_version};
        listing.offered.emplace_back();
        for (auto entry = entries_.rbegin(); entry != entries_.rend(); ++entry) {
            Info& list = entry->offered ? listing.offered[0] : listing.everything;
            Info first = copy_of(*entry);
            first->next = list.release();
            list = std::move(first);
        }
        variables.push_back(nullptr);
        return railshmem::survey(listing, Settings::read(variables.data()), several_hosts);
    }

private:
    static sockaddr_in6 socket_address(const char* text) {
        sockaddr_in6 address{};
        if (inet_pton(AF_INET6, text, &address.sin6_addr) == 1) {
            address.sin6_family = AF_INET6;
        } else {
            const sockaddr_in narrow{AF_INET, 0, {inet_addr(text)}, {}};
            std::memcpy(&address, &narrow, sizeof narrow);
        }
        return address;
    }

    // fi_dupinfo and fi_freeinfo copy and free a NIC through the operations that its provider gave it.
    static fid_nic* new_nic(const fi_bus_attr& bus, const fi_link_attr& link) {
        static fi_ops operations = [] {
            fi_ops result{};
            result.size = sizeof result;
            result.close = [](fid* handle) {
                auto* nic = reinterpret_cast<fid_nic*>(handle);
                delete nic->bus_attr;
                delete nic->link_attr;
                delete nic;
                return 0;
            };
            result.control = [](fid* handle, int /*always FI_DUP*/, void* copy) {
                const auto* nic = reinterpret_cast<fid_nic*>(handle);
                *static_cast<fid_nic**>(copy) = new_nic(*nic->bus_attr, *nic->link_attr);
                return 0;
            };
            return result;
        }();
        return new fid_nic{
            {FI_CLASS_NIC, nullptr, &operations}, nullptr, new fi_bus_attr(bus), new fi_link_attr(link), nullptr};
    }

    static Info copy_of(Entry& entry) {
        entry.fabric_attributes.prov_name = entry.provider.data();
        entry.fabric_attributes.name = entry.fabric.data();
        entry.domain_attributes.name = entry.domain.data();
        entry.info.fabric_attr = &entry.fabric_attributes;
        entry.info.domain_attr = &entry.domain_attributes;
        entry.info.ep_attr = &entry.endpoint;
        entry.info.tx_attr = &entry.transmit;
        Info copy(fi_dupinfo(&entry.info));
        if (entry.bus.bus_type == FI_BUS_PCI || entry.link.state != FI_LINK_UNKNOWN)
            copy->nic = new_nic(entry.bus, entry.link);
        return copy;
    }

    std::deque<Entry> entries_;
};

}  // namespace railshmem
