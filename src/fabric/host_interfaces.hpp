// What the kernel knows of IP interfaces and libfabric does not say: subnets, speeds, and the links that are down.
#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/ip_address.hpp"

namespace railshmem {

// One address of one interface.
struct HostInterface {
    std::string name = {};
    IpAddress address = {};
    bool up = true;
    bool bridge = false;
    std::uint64_t bits_per_second = 0;
    std::string driver = {};
    bool is_management = false;  // it has the host's name or the default route
    // Whether it keeps its traffic apart from that of other interfaces on its subnet.
    bool sends_own = true;
    bool receives_own = true;
    std::uint32_t mtu = 0;
};

std::vector<HostInterface> host_interfaces();

// It looks the host's name up, which may take a question to a name server.
void mark_management(std::vector<HostInterface>& interfaces);

// eth0 for its alias eth0:1.
std::string device_of(const std::string& interface);

// The prefix length is left 0. Any other family gives an address that is not IP.
IpAddress ip_address_of(const sockaddr& address);

bool is_loopback(const IpAddress& address);
bool is_link_local(const IpAddress& address);

// Such as "10.1.2.3", "10.1.2.3/16" and "10.1.0.0/16". All are empty for an address that is not IP.
std::string address_text(const IpAddress& address);
std::string address_with_prefix(const IpAddress& address);
std::string subnet_text(IpAddress address);

}  // namespace railshmem
