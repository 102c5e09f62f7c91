#include "fabric/host_interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "base/error.hpp"
#include "fabric/routing_table.hpp"

namespace railshmem {
namespace {

// Linux chooses the interface by the destination alone, unless a rule looks at the source.
bool sends_own(const HostInterface& interface, RoutingTable& routes) {
    IpAddress neighbour = interface.address;
    const unsigned host_bits = std::min(8U * neighbour.size - neighbour.prefix_bits, 8U);
    for (unsigned change = 1; change < 1U << host_bits; ++change) {
        neighbour.bytes[neighbour.size - 1] = interface.address.bytes[neighbour.size - 1] ^ change;
        if (!routes.find(interface.address, neighbour).is_local)
            return routes.leads_out_of(interface.name, interface.address, neighbour);
    }
    return true;
}

// By default any interface answers ARP for all addresses of its host.
bool receives_own(const HostInterface& interface) {
    for (const std::string& scope : {std::string("all"), device_of(interface.name)})
        for (const char* setting : {"/arp_ignore", "/arp_filter"})
            if (int value = 0; std::ifstream("/proc/sys/net/ipv4/conf/" + scope + setting) >> value && value != 0)
                return true;
    return interface.address.size != 4;
}

void inspect_shared_subnets(std::vector<HostInterface>& interfaces) {
    RoutingTable routes;
    for (HostInterface& interface : interfaces) {
        const auto shares = [&](const HostInterface& other) {
            return other.name != interface.name && other.address.same_subnet(interface.address);
        };
        if (is_link_local(interface.address) || std::none_of(interfaces.begin(), interfaces.end(), shares)) continue;
        interface.sends_own = sends_own(interface, routes);
        interface.receives_own = receives_own(interface);
    }
}

std::vector<IpAddress> addresses_of_host_name() {
    addrinfo* first = nullptr;
    if (getaddrinfo(host_name().c_str(), nullptr, nullptr, &first) != 0) return {};
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
    std::vector<IpAddress> addresses;
    for (const addrinfo* entry = first; entry; entry = entry->ai_next)
        addresses.push_back(ip_address_of(*entry->ai_addr));
    return addresses;
}

}  // namespace

std::string device_of(const std::string& interface) { return interface.substr(0, interface.find(':')); }

std::vector<HostInterface> host_interfaces() {
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) throw Error("cannot list this host's network interfaces: ", system_error_text());
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);

    std::vector<HostInterface> interfaces;
    for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
        if (!entry->ifa_addr || !entry->ifa_netmask) continue;
        HostInterface interface{entry->ifa_name, ip_address_of(*entry->ifa_addr),
                                (entry->ifa_flags & IFF_RUNNING) != 0};
        if (!interface.address.is_ip()) continue;
        for (const std::uint8_t byte : ip_address_of(*entry->ifa_netmask).bytes)
            interface.address.prefix_bits += std::popcount(byte);

        const std::filesystem::path folder = "/sys/class/net/" + device_of(interface.name);
        std::error_code absent;
        interface.bridge = std::filesystem::exists(folder / "bridge", absent);
        interface.driver = std::filesystem::read_symlink(folder / "device/driver", absent).filename();
        if (std::int64_t megabits = 0; std::ifstream(folder / "speed") >> megabits && megabits > 0)
            interface.bits_per_second = static_cast<std::uint64_t>(megabits) * 1'000'000;
        std::ifstream(folder / "mtu") >> interface.mtu;
        interfaces.push_back(std::move(interface));
    }
    inspect_shared_subnets(interfaces);
    return interfaces;
}

void mark_management(std::vector<HostInterface>& interfaces) {
    // These are reserved for documentation, so only a default route leads there.
    constexpr IpAddress nowhere{4, 32, {203, 0, 113, 1}};
    constexpr IpAddress nowhere_in_ipv6{16, 128, {0x20, 0x01, 0x0d, 0xb8, 0xff, 0xff}};
    const std::vector<IpAddress> named = addresses_of_host_name();
    RoutingTable routes;
    for (HostInterface& interface : interfaces) {
        const RoutingTable::Route route = routes.find({}, interface.address.size == 4 ? nowhere : nowhere_in_ipv6);
        const auto is_own = [&](const IpAddress& address) { return address.bytes == interface.address.bytes; };
        interface.is_management = (route.is_default && route.interface == routes.index_of(interface.name)) ||
                                  std::any_of(named.begin(), named.end(), is_own);
    }
}

IpAddress ip_address_of(const sockaddr& address) {
    IpAddress result;
    const auto take = [&](const auto& bytes) {
        result.size = sizeof bytes;
        std::memcpy(result.bytes.data(), &bytes, sizeof bytes);
    };
    if (address.sa_family == AF_INET) take(reinterpret_cast<const sockaddr_in&>(address).sin_addr);
    if (address.sa_family == AF_INET6) take(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
    return result;
}

bool is_loopback(const IpAddress& address) {
    return address.size == 4 ? address.bytes[0] == 127
                             : std::memcmp(address.bytes.data(), &in6addr_loopback, sizeof in6addr_loopback) == 0;
}

bool is_link_local(const IpAddress& address) {
    return address.size == 4 ? address.bytes[0] == 169 && address.bytes[1] == 254
                             : address.bytes[0] == 0xfe && (address.bytes[1] & 0xc0) == 0x80;
}

std::string address_text(const IpAddress& address) {
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (address.is_ip())
        inet_ntop(address.size == 4 ? AF_INET : AF_INET6, address.bytes.data(), text.data(), text.size());
    return text.data();
}

std::string address_with_prefix(const IpAddress& address) {
    return address.is_ip() ? concat(address_text(address), '/', unsigned{address.prefix_bits}) : "";
}

std::string subnet_text(IpAddress address) {
    for (unsigned bit = address.prefix_bits; bit < 8U * address.size; ++bit)
        address.bytes[bit / 8] &= ~(0x80U >> bit % 8);
    return address_with_prefix(address);
}

}  // namespace railshmem
