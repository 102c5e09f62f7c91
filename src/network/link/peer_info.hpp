// What a PE publishes so that others can reach it over the fabric.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "base/ip_address.hpp"
#include "fabric/rail.hpp"
#include "network/link/regions.hpp"
#include "network/link/transfer.hpp"

namespace railshmem {

struct RailInfo {
    std::string nic;
    std::string endpoint;
    IpAddress address;
    bool transmits = true;  // whether it was assigned to the PE, or is only open so that all peers have a path
    bool is_last_resort = false;
    bool is_down = false;           // at start-up
    std::string fabric{};           // where a NIC reaches only those with the same; else empty
    std::uint32_t mtu = 0;          // 0 if unknown
    std::vector<RemoteKey> keys{};  // by region

    void fields(auto& visit) { visit(nic, endpoint, address, transmits, is_last_resort, is_down, fabric, mtu, keys); }
};

struct PeerInfo {
    std::string host;
    std::string provider;
    std::uint64_t token = 0;
    std::uint64_t executable = 0;
    bool native_atomics = false;
    std::vector<RailInfo> rails;
    Regions regions{};

    void fields(auto& visit) { visit(host, provider, token, executable, native_atomics, rails, regions); }
};

// Where that comes from for other PEs.
class Directory {
public:
    virtual ~Directory() = default;
    // Whether the other two calls will answer at once. If not, it is sent for.
    [[nodiscard]] virtual bool is_at_hand(int /*pe*/) const { return true; }
    [[nodiscard]] virtual PeerInfo info(int pe) const = 0;
    // Known only once start-up has probed the rails.
    [[nodiscard]] virtual RailSet bad_rails(int pe) const = 0;
};

}  // namespace railshmem
