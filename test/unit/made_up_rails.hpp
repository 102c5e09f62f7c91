// The rails of made-up PEs.
#pragma once

#include <initializer_list>

#include "base/text.hpp"
#include "network/link/peer_info.hpp"

// One rail for each subnet, with the address 10.0.SUBNET.HOST/24. A negative subnet gives a rail with no IP address.
inline std::vector<railshmem::RailInfo> rails_on(std::initializer_list<int> subnets, int host) {
    std::vector<railshmem::RailInfo> rails;
    for (const int subnet : subnets) {
        railshmem::RailInfo& rail = rails.emplace_back();
        rail.nic = railshmem::concat("nic", rails.size() - 1);
        if (subnet >= 0) rail.address = {4, 24, {10, 0, static_cast<uint8_t>(subnet), static_cast<uint8_t>(host)}};
    }
    return rails;
}
