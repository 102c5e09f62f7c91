#include "fabric/nic.hpp"

#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <tuple>

#include "base/text.hpp"
#include "fabric/listing.hpp"
#include "fabric/providers.hpp"

namespace railshmem {
namespace {

std::string text_of(const char* text) { return text ? text : ""; }

Info copy_of(const fi_info& info) {
    Info copy(fi_dupinfo(&info));
    if (!copy) throw std::bad_alloc();
    copy->tx_attr->op_flags = 0;  // Each operation says what it needs.
    return copy;
}

bool has_wanted_endpoints(const fi_info& info, const std::string& provider) {
    return info.ep_attr->type == (provider_row(provider).connects ? FI_EP_MSG : FI_EP_RDM);
}

std::string defect_of(const fi_info& info, const std::string& provider, bool offered) {
    const bool connects = provider_row(provider).connects;
    // A capability without any of its directions means all of them.
    const auto has = [&](std::uint64_t needed, std::uint64_t primary) {
        return (info.caps & needed) == needed || (info.caps & needed) == primary;
    };
    std::vector<std::string> missing;
    if (!has_wanted_endpoints(info, provider))
        missing.emplace_back(connects ? "connected endpoints (FI_EP_MSG)" : "reliable datagram endpoints (FI_EP_RDM)");
    if (!has(message_capabilities, FI_MSG)) missing.emplace_back("messages (FI_MSG)");
    if (!has(rma_capabilities, FI_RMA)) missing.emplace_back("remote reads and writes (FI_RMA)");
    if (!missing.empty()) return "lacks " + joined(missing, " and ");
    if (offered) return {};

    std::array<char, 256> names{};
    const std::uint64_t modes = info.mode & ~handled_modes;
    const int memory_modes = info.domain_attr->mr_mode & ~handled_memory_modes;
    if (modes)
        fi_tostr_r(names.data(), names.size(), &modes, FI_TYPE_MODE);
    else if (memory_modes)
        fi_tostr_r(names.data(), names.size(), &memory_modes, FI_TYPE_MR_MODE);
    else if (connects)
        return "is not offered with a shared receive context and remote completion data";
    else
        return "is not offered with delivery completion (FI_DELIVERY_COMPLETE) and manual progress";
    return concat("demands ", names.data(), ", which RailSHMEM does not support");
}

Nic identify(const fi_info& info) {
    Nic nic{.name = text_of(info.domain_attr->name), .fabric = text_of(info.fabric_attr->name)};
    nic.provider = provider_name(text_of(info.fabric_attr->prov_name), nic.fabric);
    if (provider_row(nic.provider).counts_endpoints) nic.endpoints = info.domain_attr->ep_cnt;
    const auto format = info.addr_format;
    if (info.src_addr && (format == FI_SOCKADDR || format == FI_SOCKADDR_IN || format == FI_SOCKADDR_IN6))
        nic.address = ip_address_of(*static_cast<const sockaddr*>(info.src_addr));
    return nic;
}

void add_attributes(Nic& nic, const fid_nic& device) {
    if (device.bus_attr && device.bus_attr->bus_type == FI_BUS_PCI) {
        const fi_pci_attr& pci = device.bus_attr->attr.pci;
        nic.pci = PciAddress{pci.domain_id, pci.bus_id, pci.device_id, pci.function_id};
    }
    if (device.device_attr && device.device_attr->driver) nic.driver = device.device_attr->driver;
    if (!device.link_attr) return;
    if (device.link_attr->speed) nic.bits_per_second = device.link_attr->speed;
    if (device.link_attr->mtu) nic.mtu = static_cast<std::uint32_t>(device.link_attr->mtu);
    if (device.link_attr->state == FI_LINK_UP) nic.link = LinkState::up;
    if (device.link_attr->state == FI_LINK_DOWN) nic.link = LinkState::down;
}

void add_attributes(Nic& nic, const HostInterface& interface) {
    nic.address = interface.address;
    nic.bits_per_second = interface.bits_per_second;
    nic.mtu = interface.mtu;
    nic.driver = interface.driver;
    nic.link = interface.up ? LinkState::up : LinkState::down;
    nic.bridge = interface.bridge;
    nic.merit.is_dedicated = !interface.is_management;
}

bool same_domain(const Nic& a, const Nic& b) { return a.provider == b.provider && a.name == b.name; }
bool same_address(const IpAddress& a, const IpAddress& b) { return a.size == b.size && a.bytes == b.bytes; }

void add_entry(std::vector<Nic>& nics, const fi_info& info, bool offered) {
    Nic nic = identify(info);
    nic.defect = defect_of(info, nic.provider, offered);
    for (Nic& known : nics) {
        if (!same_domain(known, nic)) continue;
        if (!offered && known.defect.empty()) return;
        if (!same_address(known.address, nic.address)) continue;
        // Of a NIC's variants the first stays, unless a later one comes closer to what we need.
        const bool closer =
            !has_wanted_endpoints(*known.info, nic.provider) && has_wanted_endpoints(info, nic.provider);
        if (!known.defect.empty() && (nic.defect.empty() || closer)) {
            known.defect = nic.defect;
            known.info = copy_of(info);
        }
        return;
    }
    nic.info = copy_of(info);
    nics.push_back(std::move(nic));
}

// What loopback's entry would be for the interface.
Info info_like(const Nic& loopback, const Nic& nic) {
    fi_info info = *loopback.info;
    fi_domain_attr domain = *info.domain_attr;
    std::string name = nic.name;
    domain.name = name.data();
    info.domain_attr = &domain;
    info.caps |= FI_REMOTE_COMM;
    Info copy = copy_of(info);
    const bool is_narrow = nic.address.size == 4;
    std::memcpy(static_cast<std::byte*>(copy->src_addr) +
                    (is_narrow ? offsetof(sockaddr_in, sin_addr) : offsetof(sockaddr_in6, sin6_addr)),
                nic.address.bytes.data(), nic.address.size);
    return copy;
}

// Providers that list the kernel's interfaces pass over those that are down. The user should hear of them, and they may
// come up while the job runs.
void add_down_interfaces(std::vector<Nic>& nics, const std::vector<HostInterface>& interfaces) {
    for (const HostInterface& interface : interfaces) {
        for (std::size_t i = 0; !interface.up && i < nics.size(); ++i) {
            const Nic& model = nics[i];
            if (!is_loopback(model.address) || model.address.size != interface.address.size) continue;
            Nic nic{.provider = model.provider,
                    .name = interface.name,
                    .fabric = subnet_text(interface.address),
                    .defect = model.defect};
            add_attributes(nic, interface);
            const auto same = [&](const Nic& known) {
                return same_domain(known, nic) && same_address(known.address, nic.address);
            };
            if (std::any_of(nics.begin(), nics.end(), same)) continue;
            nic.info = info_like(model, nic);
            nics.push_back(std::move(nic));
        }
    }
}

template <class Visit>
void for_each_entry(const Listing& listing, Visit visit) {
    for (const Info& list : listing.offered)
        for (const fi_info* info = list.get(); info; info = info->next) visit(*info, true);
    for (const fi_info* info = listing.everything.get(); info; info = info->next) visit(*info, false);
}

}  // namespace

void FreeInfo::operator()(fi_info* info) const { fi_freeinfo(info); }

Abilities abilities_of(const Nic& nic) {
    const fi_info& info = *nic.info;
    return {.rma = (info.caps & FI_RMA) != 0,
            .atomics = (info.caps & FI_ATOMIC) != 0 && !provider_row(nic.provider).lacks_atomics,
            .messages = (info.caps & FI_MSG) != 0,
            .pins_memory = (info.domain_attr->mr_mode & FI_MR_ALLOCATED) != 0,
            .device_memory = (info.caps & FI_HMEM) != 0,
            .max_message_size = info.ep_attr->max_msg_size,
            .inject_size = info.tx_attr->inject_size};
}

bool comes_before(const Nic& a, const Nic& b) {
    if (a.provider != b.provider)
        return std::tuple(&provider_row(a.provider), a.provider) < std::tuple(&provider_row(b.provider), b.provider);
    if (a.name != b.name) return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
    return std::tie(a.address.size, a.address.bytes) < std::tie(b.address.size, b.address.bytes);
}

std::vector<Nic> nics_in(const Listing& listing) {
    std::vector<Nic> nics;
    for_each_entry(listing, [&](const fi_info& info, bool offered) { add_entry(nics, info, offered); });
    for (Nic& nic : nics)
        for (const HostInterface& interface : listing.interfaces)
            if (same_address(nic.address, interface.address)) add_attributes(nic, interface);
    // Any entry of a domain may be the one with its attributes, but another provider's domain of that name may be
    // another device.
    for_each_entry(listing, [&](const fi_info& info, bool /*offered*/) {
        if (!info.nic) return;
        const Nic described = identify(info);
        for (Nic& nic : nics)
            if (same_domain(nic, described)) add_attributes(nic, *info.nic);
    });
    add_down_interfaces(nics, listing.interfaces);
    std::sort(nics.begin(), nics.end(), comes_before);
    return nics;
}

}  // namespace railshmem
