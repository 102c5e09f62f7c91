// The address of a NIC on an IP network, with its subnet.
#pragma once

#include <algorithm>
#include <array>
#include <compare>
#include <cstdint>

namespace railshmem {

struct IpAddress {
    std::uint8_t size = 0;  // 4 or 16 bytes; 0 for a NIC that is not addressed by IP
    std::uint8_t prefix_bits = 0;
    std::array<std::uint8_t, 16> bytes{};

    auto operator<=>(const IpAddress&) const = default;

    [[nodiscard]] bool is_ip() const { return size != 0; }

    // NICs that are not addressed by IP count as one network.
    [[nodiscard]] bool same_subnet(const IpAddress& other) const {
        if (size != other.size) return false;
        for (unsigned bit = 0; bit < std::min<unsigned>({prefix_bits, other.prefix_bits, 8U * size}); ++bit)
            if ((bytes[bit / 8] ^ other.bytes[bit / 8]) & (0x80U >> bit % 8)) return false;
        return true;
    }
};

}  // namespace railshmem
