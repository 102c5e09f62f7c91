#include "fabric/host_interfaces.hpp"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <bit>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>

#include "base/error.hpp"

namespace railshmem {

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

        const std::filesystem::path folder = "/sys/class/net/" + interface.name.substr(0, interface.name.find(':'));
        std::error_code absent;
        interface.bridge = std::filesystem::exists(folder / "bridge", absent);
        interface.driver = std::filesystem::read_symlink(folder / "device/driver", absent).filename();
        if (std::int64_t megabits = 0; std::ifstream(folder / "speed") >> megabits && megabits > 0)
            interface.bits_per_second = static_cast<std::uint64_t>(megabits) * 1'000'000;
        interfaces.push_back(std::move(interface));
    }
    return interfaces;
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
